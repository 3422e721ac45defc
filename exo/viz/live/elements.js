// Small helpers that the other scripts of the live page share, for making elements and the words in them.

/** The word for each side of the body, by the letter that ends the name of a joint or a muscle group. */
export const SIDES = { l: "Left", r: "Right" };

/** Append a new element with these properties to `parent`, and return it. */
export function addElement(tag, parent, properties = {}) {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  return parent.appendChild(element);
}

/** Return a name such as "hip_flexors" as the words "Hip flexors". */
export function inWords(name) {
  return name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
}
