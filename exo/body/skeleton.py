"""Write a body's skeleton as MuJoCo's XML, in the one form that the rest of the package expects.

That form is a free pelvis, segments that hang from it by hinges, and spheres under each foot that meet the floor. The
axes are forward, left and up, and the units are metres, kilograms and radians.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from xml.etree import ElementTree

import numpy as np

from exo.body.body import SIDES

ARMATURE = 0.01
"""The inertia that is added at each hinge to keep the integration stable, in kg m²."""
DAMPING = 0.3
"""The usual damping of a hinge, in Nm s/rad."""
LOCKED_ARMATURE = 1e7
"""An inertia so large that a degree of freedom which has it does not move."""
ROCKER_SOLE = {"foot": [[0.02, 0.0, -0.026, 0.06], [0.16, -0.035, -0.02, 0.06], [0.185, 0.025, -0.02, 0.06]]}
"""The spheres under a right foot that has no toe joint. They are large so that it rolls, as over a heel and toes."""
SOLE_LENGTH_M = 0.18
"""The distance from the heel's origin to the toes, for which a sole is given. It scales with the foot."""
SOLREF = "0.04 0.75"
"""MuJoCo's time constant in seconds, and damping ratio, for a sole's contact with the floor."""
SOLIMP = "0.1 0.95 0.012"
"""MuJoCo's impedance for that contact. It stiffens as it sinks by 12 mm, like a heel's pad."""
SHOE_RADIUS_M = 0.035
"""The radius of the capsule along each foot, which keeps the two feet from passing through each other."""
SHOE_START_M = 0.02
"""How far ahead of the heel's origin that capsule's axis starts."""
SHOE_HEIGHT_M = 0.015
"""How far above the heel's origin that axis lies."""
DISABLED_FEATURES = ("actuation", "equality", "eulerdamp", "frictionloss", "island", "midphase", "autoreset")
"""The parts of MuJoCo's step that these skeletons do not use."""


@dataclass(frozen=True)
class Hinge:
    """A joint with one axis. Its angle is a coordinate of the body."""

    name: str
    axis: np.ndarray
    low: float
    """The lowest angle, in radians."""
    high: float
    """The highest angle, in radians."""
    damping: float | None = None
    """In Nm s/rad. None is the skeleton's usual."""


@dataclass(frozen=True)
class Segment:
    """A rigid part of the body, when all angles are 0. Every vector is in the pelvis's frame."""

    name: str
    """A skeleton must have `pelvis`, and `thigh`, `shank` and `foot` with each of `_r` and `_l`."""
    parent: str | None
    """The segment that it hangs from. The pelvis has none."""
    origin: np.ndarray
    """Where its hinges are."""
    mass: float
    centre: np.ndarray
    """Its centre of mass."""
    inertia: np.ndarray
    """Its 3 × 3 inertia about that centre, in kg m²."""
    hinges: list[Hinge] = field(default_factory=list)
    """Those that join it to its parent, in the order in which they turn."""


def weld(masses: np.ndarray, centres: np.ndarray, inertias: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """Return the mass, centre of mass and inertia of rigid parts that are welded together.

    Args:
        masses: Each part's mass.
        centres: Each part's centre of mass: (parts, 3).
        inertias: Each part's inertia about its own centre: (parts, 3, 3).
    """
    centre = masses @ centres / masses.sum()
    parallel_axis_terms = [
        mass * (offset @ offset * np.eye(3) - np.outer(offset, offset))
        for mass, offset in zip(masses, centres - centre, strict=True)
    ]
    return float(masses.sum()), centre, inertias.sum(0) + np.sum(parallel_axis_terms, 0)


def write_skeleton(
    segments: list[Segment],
    heels: dict[str, np.ndarray],
    foot_length: float,
    planar: bool = False,
    damping: float = DAMPING,
    solimp: str = SOLIMP,
    solref: str = SOLREF,
    sole: Mapping[str, list[list[float]]] = ROCKER_SOLE,
) -> str:
    """Return MuJoCo's XML for a skeleton.

    Args:
        segments: Each after its parent.
        heels: The origin of the heel bone on each of `SIDES`, in the pelvis's frame.
        foot_length: The distance from there to the toes, in metres.
        planar: Whether the body moves in the sagittal plane only. Its feet then never meet.
        damping: That of each hinge which gives none, in Nm s/rad.
        solimp: MuJoCo's impedance for the contacts.
        solref: Its time constant and damping ratio for them.
        sole: The spheres under a right foot of `SOLE_LENGTH_M`, heel first, by the segment that carries them. Each has
            the forward, left and up of its lowest point from the heel's origin, and then its radius.
    """
    root = ElementTree.Element("mujoco")
    _add(root, "compiler", angle="radian")
    option = _add(root, "option", timestep=0.005, tolerance=1e-6)
    _add(option, "flag", **dict.fromkeys(DISABLED_FEATURES, "disable"))
    defaults = _add(root, "default")
    _add(defaults, "joint", armature=ARMATURE, damping=damping)
    _add(defaults, "geom", contype=0, conaffinity=0)  # only the pairs that are listed below can touch
    _add(defaults, "pair", solref=solref, solimp=solimp)
    world = _add(root, "worldbody")
    _add(world, "geom", name="floor", type="plane", size=[0, 0, 1])

    origins = {None: np.zeros(3)} | {segment.name: segment.origin for segment in segments}
    elements: dict[str | None, ElementTree.Element] = {None: world}
    for segment in segments:
        body = _add(elements[segment.parent], "body", name=segment.name, pos=segment.origin - origins[segment.parent])
        elements[segment.name] = body
        inertia = segment.inertia[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]]  # xx, yy, zz, xy, xz, yz
        _add(body, "inertial", pos=segment.centre - segment.origin, mass=segment.mass, fullinertia=inertia)
        if segment.parent is None:
            _add(body, "freejoint", name="planar_root" if planar else "root")
        for hinge in segment.hinges:
            optional = {} if hinge.damping is None else {"damping": hinge.damping}
            _add(body, "joint", name=hinge.name, axis=hinge.axis, range=[hinge.low, hinge.high], **optional)

    contact = _add(root, "contact")
    for side, mirror in zip(SIDES, (1, -1), strict=True):
        foot = elements[f"foot_{side}"]
        heel = heels[side] - origins[f"foot_{side}"]
        spheres = [(f"{part}_{side}", sphere) for part, of_part in sole.items() for sphere in of_part]
        for index, (part, sphere) in enumerate(spheres):
            x, y, lowest, radius = np.multiply(sphere, foot_length) / SOLE_LENGTH_M
            centre = heels[side] - origins[part] + np.array([x, y * mirror, lowest + radius])
            _add(elements[part], "geom", name=f"sole{index}_{side}", size=radius, pos=centre)
            _add(contact, "pair", geom1="floor", geom2=f"sole{index}_{side}")
        ends = [heel + np.array([x, 0, SHOE_HEIGHT_M]) for x in (SHOE_START_M, foot_length)]
        _add(foot, "geom", name=f"shoe_{side}", type="capsule", size=SHOE_RADIUS_M, fromto=ends)
    if not planar:
        _add(contact, "pair", geom1="shoe_r", geom2="shoe_l", condim=1)  # with no friction
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode") + "\n"


def _add(parent: ElementTree.Element, tag: str, **attributes: object) -> ElementTree.Element:
    """Add a child to an element and return it. An attribute is text, or numbers, which are written to six figures."""

    def text(value: object) -> str:
        if isinstance(value, str):
            return value
        return " ".join(f"{number:.6g}" for number in np.ravel(np.asarray(value)))

    return ElementTree.SubElement(parent, tag, {key: text(value) for key, value in attributes.items()})
