// The live page's main script. It asks the server for new frames, draws them, and says when the server has gone.
//
// The server is server.py, and feed.py makes its answers. The *description* is asked for once. It holds the `title`,
// the `interval` between frames in simulated seconds, the `speed` to play at, the camera's `view`, whether this is a
// `training`, the names of the body's `coordinates` and muscle `groups`, the constants that give the walker its `look`,
// and a *scene* for each of the `conditions`, such as "assisted". A scene has a label, a colour and the tubes to draw.
//
// A *frame* is one moment of one condition:
//   position            where the pelvis is on the floor, [x, y] in metres
//   placement           each segment's three axes and origin, as one flat list
//   referencePlacement  the same for the pose that the walker should have
//   lift                how far the camera has risen to follow a jump, in metres
//   slope               the slope of the ground, in radians
//   edges               both ends of each edge of any steps or seat nearby, each [x, y, z] in metres
//   angles, reference   each coordinate's angle and the angle that it should have, in degrees
//   activation, f0      each muscle's activation, and its share of its healthy force
//   groups              each muscle group's activation
//   torques             the device's torque at each of the scene's `motors`, in Nm
//   reward              [this walker's, the lowest of its batch, the highest]
//   fell                1 if the walker fell in this frame, and otherwise 0

import { Controls } from "./controls.js";
import { addElement } from "./elements.js";
import { Graphs, WINDOW_S } from "./graphs.js";
import { Playback } from "./playback.js";
import { WalkerView } from "./walker.js";

/** The shortest time between two drawings of the walker. */
const SHORTEST_DRAW_MS = 40;
/** The longest time between two drawings of the walker, however slow the machine is. */
const LONGEST_DRAW_MS = 500;
/** The shortest time between two drawings of the graphs, while frames keep coming. */
const GRAPH_MS = 100;
/** The weight of the latest drawing in the running mean of how long one takes. */
const DRAW_COST_WEIGHT = 0.2;
/** The time between two drawings as a multiple of what one takes. It leaves the processor to the simulation. */
const DRAW_SPACING = { training: 5, playing: 2.5 };
/** The pause between two requests for news. */
const POLL_MS = { training: 250, playing: 80, disconnected: 2000 };
/** The shortest time between two requests for the learning curves. */
const REWARDS_MS = 1000;
/** After this long with no answer, or with no frame from a walker that is played, the user is told. */
const STALLED_MS = 5000;

const find = (selector) => document.querySelector(selector);
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const cssColour = (rgb) => `rgb(${rgb})`;

/** Return the server's answer to a request, parsed as JSON. Throw if it refuses or takes too long. */
async function request(path, options) {
  const response = await fetch(path, { signal: AbortSignal.timeout(STALLED_MS), ...options });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** Ask the server to give one control of a condition a new value. */
function sendControl(condition, name, value) {
  return request("control", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ condition, name, value }),
  });
}

const description = await request("description");
const conditionNames = Object.keys(description.conditions);
const mode = description.training ? "training" : "playing";
const walker = new WalkerView(find("#walker"), description.look, description.view);
const controls = new Controls(find("form"), sendControl);

/** The condition that is on show, with its graphs and frames. `showCondition` replaces it. */
let current;
/** The learning curve of each stage, as the server last gave them. */
let rewards = {};
/** "open" while the server answers, "silent" while it does not, and "ended" once it has closed. */
let connection = "open";
/** When the walker was last drawn, in milliseconds of `performance.now()`. */
let walkerDrawnAt = 0;
/** When the graphs were last drawn, on the same clock. */
let graphsDrawnAt = 0;
/** The running mean of how long a drawing takes, in milliseconds. */
let drawCostMs = 0;

/** Return the condition that the user chose, which the URL keeps after its # so that a reload shows it again. */
function chosenCondition() {
  return conditionNames.find((name) => `#${name}` === location.hash);
}

/** Show a message at the top of the page and disable the controls. `finished` colours it as good news. */
function showBanner(message, finished = false) {
  Object.assign(find("#banner"), { hidden: false, textContent: message, className: finished ? "finished" : "" });
  controls.disable();
}

/** Take away the message at the top of the page. */
function hideBanner() {
  Object.assign(find("#banner"), { hidden: true, textContent: "", className: "" });
}

/** Say how the work ended. `outcome` is null if it was cut short, and has a `verdict` and `report` after a training. */
function showEnding(outcome) {
  connection = "ended";
  if (outcome) {
    find("#status").textContent = "Finished";
    showBanner(outcome.report ? `Finished. ${outcome.verdict}\nReport: ${outcome.report}` : "Finished.", true);
  } else {
    find("#status").textContent = "It has ended, or the connection is lost.";
    showBanner("The server is gone: it was stopped, or the connection is lost. What is shown is old.");
  }
}

/** Fill in the title and the keys beneath the walker, and add a button for each condition. */
function fillPage() {
  document.title = `${description.title} · exo live`;
  find("h1").textContent = description.title;

  const { ACTIVATIONS, ACTIVATION_COLOURS } = description.look;
  const highest = ACTIVATIONS.at(-1);
  const stops = ACTIVATION_COLOURS.map((rgb, index) => `${cssColour(rgb)} ${(100 * ACTIVATIONS[index]) / highest}%`);
  find("#ramp").style.background = `linear-gradient(to right, ${stops.join(",")})`;
  find("#ramp-top").textContent = `≥${highest}`;
  const { ghost } = description.conditions[conditionNames[0]];
  find("#ghost").style.background = cssColour(ghost.colours[0]);

  for (const [name, { label, colour }] of Object.entries(description.conditions)) {
    const button = addElement("button", find("nav"), { textContent: label, value: name });
    button.style.setProperty("--colour", colour);
    button.onclick = () => {
      history.replaceState(null, "", `#${name}`);
      showCondition(name);
    };
  }
}

/** Turn the whole page to another condition. It is empty until that condition's frames arrive. */
function showCondition(name) {
  const scene = description.conditions[name];
  current = {
    name,
    scene,
    graphs: new Graphs(find("#charts"), description, scene),
    playback: new Playback(description.interval, description.speed, WINDOW_S),
    nextFrame: 0,
    rewardsFetchedAt: -Infinity,
  };
  for (const button of find("nav").children) button.ariaPressed = String(button.value === name);
  const sweepDegrees = Math.round((description.look.ARC_AT_LIMIT_RAD * 180) / Math.PI);
  find("#arc").textContent = scene.motors.length ? `An arc of ${sweepDegrees}° is ${scene.maxTorque} Nm` : "";
  controls.switchTo(name);
  walker.draw(scene, null);
  current.graphs.draw([]);
  current.graphs.drawLearning(rewards);
}

/** Ask for the new frames and the status of the condition that is on show. */
async function fetchNews() {
  const requested = current;
  const news = await request(`news?condition=${requested.name}&after=${requested.nextFrame}`);
  // While the request was out, the user may have turned to another condition, or the server may have closed.
  if (requested !== current || connection !== "open") return;
  requested.nextFrame = news.next;
  requested.playback.add(news.frames);
  const state = news.conditions[requested.name];
  find("#status").textContent = state.status;
  find("#strength").textContent = news.strength;

  // Training has its pauses, but a walker that is played should never stop.
  if (mode === "playing" && performance.now() - requested.playback.lastArrivalAt > STALLED_MS) {
    showBanner("The simulation has stalled. What is shown is old.");
  } else {
    hideBanner();
    controls.show(state.controls);
  }
  if (mode !== "training") return;

  // The page follows the stage that is being trained, until the user chooses a condition.
  const stage = Object.keys(news.conditions).findLast((name) => news.conditions[name].training);
  if (stage && stage !== requested.name && !chosenCondition()) showCondition(stage);
  if (performance.now() - requested.rewardsFetchedAt > REWARDS_MS) {
    requested.rewardsFetchedAt = performance.now();
    rewards = await request("rewards");
    current.graphs.drawLearning(rewards);
  }
}

/** See whether the server answers again. If it is serving another run, load the page afresh. */
async function reconnect() {
  const { id } = await request("description");
  if (id !== description.id || connection === "ended") {
    location.reload();
  } else {
    connection = "open";
  }
}

/** Ask the server for news for as long as the page is open, except while its tab is hidden. */
async function poll() {
  while (true) {
    try {
      if (!document.hidden) await (connection === "open" ? fetchNews() : reconnect());
    } catch (error) {
      console.warn(error);
      if (connection === "open") {
        showBanner("The server does not answer. What is shown is old.");
        connection = "silent";
      }
    }
    await pause(connection === "open" ? POLL_MS[mode] : POLL_MS.disconnected);
  }
}

/** Play and draw the frames that are due. The browser calls this before each repaint, with the time in milliseconds. */
function animate(now) {
  requestAnimationFrame(animate);
  const waitMs = Math.min(LONGEST_DRAW_MS, Math.max(SHORTEST_DRAW_MS, DRAW_SPACING[mode] * drawCostMs));
  if (now - walkerDrawnAt < waitMs) return;
  // A hidden tab is not repainted, so count no more than a second of the time that has passed.
  const elapsedS = Math.min(1, (now - walkerDrawnAt) / 1000);
  walkerDrawnAt = now;
  const { scene, graphs, playback } = current;
  if (!playback.advance(elapsedS)) return;
  walker.draw(scene, playback.played.at(-1));
  if (now - graphsDrawnAt > GRAPH_MS || !playback.waiting.length) {
    graphsDrawnAt = now;
    graphs.draw(playback.played);
  }
  drawCostMs += DRAW_COST_WEIGHT * (performance.now() - now - drawCostMs);
}

fillPage();
// A training starts with its first stage. Otherwise the last condition is shown, which is the assisted one if any is.
const usualCondition = description.training ? conditionNames[0] : conditionNames.at(-1);
showCondition(chosenCondition() ?? usualCondition);
requestAnimationFrame(animate);
// This request has no time limit, because the server answers it only as it closes.
request("ending", { signal: null }).then(showEnding, () => showEnding(null));
poll();
