"""Scale a body to a person's mass and height, by dynamic similarity (Hof 1996). See docs/patients.md.

Lengths go with the height, and masses and forces with the mass. So a heavier person is as much stronger.
"""

from dataclasses import replace
from xml.etree import ElementTree

import numpy as np

from exo.body.body import Body, Muscle, Size

HEIGHT_PER_LEG = 1.70 / 0.8046
"""A person's height over their length from hip to ankle, in the model of Rajagopal et al. (2016)."""


def mass_of(body: Body) -> float:
    """Return a body's mass in kilograms."""
    return sum(float(inertial.attrib["mass"]) for inertial in ElementTree.fromstring(body.skeleton).iter("inertial"))


def leg_lengths(body: Body) -> tuple[float, float]:
    """Return the metres from a body's right hip to its knee, and from there to its ankle."""
    segments = ElementTree.fromstring(body.skeleton).iter("body")
    offsets_from_parent = {segment.get("name"): segment.attrib["pos"] for segment in segments}
    thigh_and_shank = np.array([offsets_from_parent[name].split() for name in ("shank_r", "foot_r")], float)
    thigh, shank = np.linalg.norm(thigh_and_shank, axis=1).tolist()
    return thigh, shank


def height_of(body: Body) -> float:
    """Return a body's height in metres. It has no head to measure, so this is judged by its right leg."""
    return HEIGHT_PER_LEG * sum(leg_lengths(body))


def scaled(body: Body, mass_kg: float | None, height_m: float | None) -> Body:
    """Return the body at this mass and height. With no height it keeps its own, and with no mass its BMI."""
    length_scale = height_m / height_of(body) if height_m else 1.0
    mass_scale = mass_kg / mass_of(body) if mass_kg else length_scale**2
    scale = Size(round(length_scale, 6), round(mass_scale, 6))
    if scale == Size():
        return body
    return replace(
        body,
        skeleton=_scaled_skeleton(body.skeleton, scale),
        muscles=tuple(_scaled_muscle(muscle, scale) for muscle in body.muscles),
        tissues=tuple(
            replace(tissue, moment=tissue.moment * scale.moment, stiffness=tissue.stiffness * scale.moment)
            for tissue in body.tissues
        ),
        size=Size(body.size.length * scale.length, body.size.mass * scale.mass, body.unscaled_digest),
    )


def multiply_attributes(element: ElementTree.Element, **factors: float | list[float]) -> None:
    """Multiply the numbers in these attributes of an element of MuJoCo's XML, in place, if it has them."""
    for name in factors.keys() & element.attrib.keys():
        values = np.array(element.attrib[name].split(), float) * factors[name]
        element.set(name, " ".join(f"{value:.6g}" for value in values))


def _scaled_muscle(muscle: Muscle, scale: Size) -> Muscle:
    coefficients = [scale.length * coefficient for coefficient in muscle.path.coefficients]
    return replace(
        muscle,
        path=replace(muscle.path, coefficients=coefficients),
        max_force=muscle.max_force * scale.mass,
        optimal_length=scale.length * muscle.optimal_length,
        slack_length=scale.length * muscle.slack_length,
        tendon_stretch=scale.length * muscle.tendon_stretch,
    )


def _scaled_skeleton(skeleton: str, scale: Size) -> str:
    root = ElementTree.fromstring(skeleton)
    inertia_scale = scale.mass * scale.length**2
    for element in root.iter():
        multiply_attributes(
            element,
            pos=scale.length,
            size=scale.length,
            fromto=scale.length,
            mass=scale.mass,
            fullinertia=inertia_scale,
            armature=inertia_scale,
            damping=scale.moment * scale.time,
            solimp=[1, 1, scale.length],  # only its third number, the depth over which a contact stiffens, is a length
        )
    return ElementTree.tostring(root, encoding="unicode") + "\n"
