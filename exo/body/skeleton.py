"""Write the MuJoCo skeleton that every twin shares the shape of. Axes are forward, left, up."""

from dataclasses import dataclass, field
from xml.etree import ElementTree

import numpy as np

from exo.body.body import SIDES

ARMATURE = 0.01
DAMPING = 0.3
LOCKED_ARMATURE = 1e7

# Spheres under a right foot: x, y and lowest z from the heel's origin, then radius, for a foot 0.18 m to its toes.
# They are large so that the foot rolls, as it does over a heel and toes.
SOLE = np.array([[0.02, 0.0, -0.026, 0.06], [0.16, -0.035, -0.02, 0.06], [0.185, 0.025, -0.02, 0.06]])
SOLE_LENGTH = 0.18
SOLREF, SOLIMP = "0.04 0.75", "0.1 0.95 0.012"  # it stiffens as it sinks, like a heel's pad


@dataclass(frozen=True)
class Hinge:
    name: str
    axis: np.ndarray
    low: float
    high: float
    damping: float | None = None


@dataclass(frozen=True)
class Segment:
    """A rigid part at the zero pose, with every vector in the pelvis's frame."""

    name: str
    """`pelvis`, and `thigh`, `shank` and `foot` with `_r` and `_l`, must exist."""
    parent: str | None
    origin: np.ndarray
    """Where its hinges are."""
    mass: float
    centre: np.ndarray
    inertia: np.ndarray
    """3 × 3, about the centre of mass."""
    hinges: list[Hinge] = field(default_factory=list)


def weld(masses: np.ndarray, centres: np.ndarray, inertias: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """Mass, centre of mass and inertia of rigid parts welded together, by the parallel axis theorem."""
    centre = masses @ centres / masses.sum()
    shifts = [mass * (r @ r * np.eye(3) - np.outer(r, r)) for mass, r in zip(masses, centres - centre, strict=True)]
    return float(masses.sum()), centre, inertias.sum(0) + np.sum(shifts, 0)


def write_skeleton(
    segments: list[Segment],
    heels: dict[str, np.ndarray],
    foot_length: float,
    planar: bool = False,
    damping: float = DAMPING,
    solimp: str = SOLIMP,
) -> str:
    """MJCF for segments listed parents first. `heels` are the calcanei's origins; `foot_length` is to the toes."""
    root = ElementTree.Element("mujoco")
    _add(root, "compiler", angle="radian")
    option = _add(root, "option", timestep=0.005, tolerance=1e-6)
    unused = ("actuation", "equality", "eulerdamp", "frictionloss", "island", "midphase", "autoreset")
    _add(option, "flag", **dict.fromkeys(unused, "disable"))
    defaults = _add(root, "default")
    _add(defaults, "joint", armature=ARMATURE, damping=damping)
    _add(defaults, "geom", contype=0, conaffinity=0)
    _add(defaults, "pair", solref=SOLREF, solimp=solimp)
    world = _add(root, "worldbody")
    _add(world, "geom", name="floor", type="plane", size=[0, 0, 1])

    origins = {None: np.zeros(3)} | {segment.name: segment.origin for segment in segments}
    elements: dict[str | None, ElementTree.Element] = {None: world}
    for segment in segments:
        body = _add(elements[segment.parent], "body", name=segment.name, pos=segment.origin - origins[segment.parent])
        elements[segment.name] = body
        inertia = segment.inertia[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]]
        _add(body, "inertial", pos=segment.centre - segment.origin, mass=segment.mass, fullinertia=inertia)
        if segment.parent is None:
            _add(body, "freejoint", name="planar_root" if planar else "root")
        for hinge in segment.hinges:
            own = {} if hinge.damping is None else {"damping": hinge.damping}
            _add(body, "joint", name=hinge.name, axis=hinge.axis, range=[hinge.low, hinge.high], **own)

    contact = _add(root, "contact")
    for side, flip in zip(SIDES, (1, -1), strict=True):
        foot, heel = elements[f"foot_{side}"], heels[side] - origins[f"foot_{side}"]
        for index, (x, y, lowest, radius) in enumerate(SOLE * foot_length / SOLE_LENGTH):
            name, centre = f"sole{index}_{side}", heel + np.array([x, y * flip, lowest + radius])
            _add(foot, "geom", name=name, size=radius, pos=centre)
            _add(contact, "pair", geom1="floor", geom2=name)
        ends = [heel + np.array([x, 0, 0.015]) for x in (0.02, foot_length)]
        _add(foot, "geom", name=f"shoe_{side}", type="capsule", size=0.035, fromto=ends)
    if not planar:
        _add(contact, "pair", geom1="shoe_r", geom2="shoe_l", condim=1)
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode") + "\n"


def _add(parent: ElementTree.Element, tag: str, **attributes: object) -> ElementTree.Element:
    def text(value: object) -> str:
        return value if isinstance(value, str) else " ".join(f"{x:.6g}" for x in np.ravel(np.asarray(value)))

    return ElementTree.SubElement(parent, tag, {key: text(value) for key, value in attributes.items()})
