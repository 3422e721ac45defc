"""The subject: a user's OpenSim model, wrapped so that it can be posed and measured in the walker's own terms.

Models differ in what they call their coordinates, in which way those turn, and in which way their axes point. Here the
names and signs are always those of the twin, which is the body built from the model, and the axes are forward, left and
up.
"""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from exo.body.body import LUMBAR_AXES, SIDES, sideless
from exo.body.osim.attachments import GROUND, bodies_of, find_carriers
from exo.body.osim.library import load_opensim
from exo.config.motion import SAGITTAL
from exo.errors import ExoError


class CoordinateRule(NamedTuple):
    """How one of the twin's coordinates is recognised in a model, and how far it may move."""

    pattern: str
    """A regular expression for the ways in which models spell it, without its side."""
    axis: tuple[int, int, int]
    """The axis that it turns the right leg about: forward, left, up."""
    widest_deg: tuple[int, int]
    """The lowest and the highest angle that a twin allows."""
    gait_deg: tuple[int, int]
    """The lowest and the highest angle in gait."""


COORDINATE_RULES = {
    "hip_flexion": CoordinateRule("hip_?flex(ion)?", (0, -1, 0), (-30, 120), (-25, 50)),
    "hip_adduction": CoordinateRule("hip_?add(uction)?", (1, 0, 0), (-50, 30), (-15, 15)),
    "hip_rotation": CoordinateRule("hip_?rot(ation)?", (0, 0, 1), (-40, 40), (-20, 20)),
    "knee_angle": CoordinateRule("knee(_?(angle|flex|flexion|ext|extension))?", (0, 1, 0), (-10, 140), (0, 75)),
    "ankle_angle": CoordinateRule("ankle(_?(angle|flex|flexion|dorsiflexion))?", (0, -1, 0), (-40, 30), (-25, 20)),
}
"""The rule for each coordinate that a twin's leg can have."""
SEGMENT_COORDINATES = {
    f"{part}_{side}": f"{name}_{side}"
    for side in SIDES
    for part, name in zip(("thigh", "shank", "foot"), SAGITTAL, strict=True)
}
"""The sagittal coordinate that moves each segment of the legs: `knee_angle_r` for `shank_r`."""
LUMBAR_PATTERNS = {
    "lumbar_extension": "lumbar(_?(ext|extension|flex|flexion))?",
    "lumbar_bending": "lumbar_?bend(ing)?",
    "lumbar_rotation": "lumbar_?rot(ation)?",
}
"""A regular expression for the ways in which models spell each coordinate of the lumbar joint."""
SIDE_PATTERNS = {"r": "(r|right)", "l": "(l|left)"}
"""A regular expression for the ways in which models spell each side."""
MIN_ALIGNMENT = 0.7
"""The least cosine between a joint's true axis and the one that its name promises."""
PROBE_RAD = 0.1
"""A coordinate is turned by this much to find its true axis."""
SHORTEST_LEG_M = 0.2
"""A model's leg must be longer than this from hip to ankle."""
LONGEST_LEG_M = 1.5
"""A model's leg must be shorter than this from hip to ankle."""
MIN_GAIT_RANGE_DEG = 10
"""At least this much of each coordinate's range in gait must lie within the model's own limits."""


class Placement(NamedTuple):
    """Where a body or a frame is, relative to the pelvis: forward, left and up."""

    origin: np.ndarray
    """Its origin, in metres."""
    axes: np.ndarray
    """Its own three axes, as the columns of a matrix."""


class Movement(NamedTuple):
    """A rigid movement, which takes a point x to `rotation.apply(x) + shift`."""

    shift: np.ndarray
    """The translation, in metres."""
    rotation: Rotation
    """The rotation, about the pelvis's origin."""


class _Coupler(NamedTuple):
    """An OpenSim constraint by which one coordinate is `scale` times a `function` of others."""

    follower: Any
    leaders: list[Any]
    function: Any
    scale: float


class Subject:
    """An OpenSim model that has been loaded from a file, and found to have two legs that can walk.

    A coordinate is named as the twin names it. Those that the twin lacks stay at the model's default values.

    Attributes:
        path: The .osim file.
        opensim: The `opensim` module.
        model: OpenSim's model.
        state: OpenSim's state, which holds the current pose.
        pelvis: OpenSim's body that the right hip hangs from.
        coordinates: OpenSim's coordinate for each of those of the twin's legs, by the twin's name for it.
        names: Those names, the right leg's first. Every array over coordinates has this order.
        lumbar: The same for the lumbar joint. Those coordinates are not among `names`, and are held at 0.
        planar: Whether the twin moves in the sagittal plane only.
        signs: For each coordinate, 1 if the model's turns the same way as the twin's, and otherwise -1.
        ranges: Each coordinate's lowest and highest radians in the twin, of shape (coordinate, 2).
        gait_ranges: The part of those ranges that gait uses.
        carriers: The segment that carries each of the model's bodies, or `GROUND`, by the body's name.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.opensim = load_opensim()
        self._load()
        # These two need the whole model, before the joints that close loops are taken out of it.
        self._default_transforms = {
            body.getName(): _homogeneous_matrix(body.getTransformInGround(self.state))
            for body in self.model.getBodyList()
        }
        self.carriers = self._find_carriers("Joint", "Constraint", "BushingForce")
        loop_joints = self._find_loop_joints()
        if loop_joints:
            self._load(without_joints=loop_joints)
        self.names = list(self.coordinates)
        for coordinate in self.model.getCoordinateSet():
            coordinate.setClamped(self.state, False)
        for coordinate in self.lumbar.values():
            coordinate.setValue(self.state, 0.0, False)
        self._couplers, self._needs_assembly = self._find_couplers()
        # Finding the axes and the signs takes posing and locating, which use the model's own until then.
        self.signs = np.ones(len(self.names))
        self._pelvis_axes = np.eye(3)
        self._pelvis_axes = self._find_pelvis_axes()
        self.signs = np.array([self._find_sign(name) for name in self.names])
        self.ranges, self.gait_ranges = self._find_ranges()

    @property
    def moved_by(self) -> dict[str, str]:
        """A coordinate that moves each segment but the pelvis. With no lumbar joint, there is no `torso`."""
        return SEGMENT_COORDINATES | ({"torso": next(iter(self.lumbar))} if self.lumbar else {})

    def refusal(self, reason: str) -> ExoError:
        """Return the error that says why this model cannot be a walker."""
        return ExoError(f"{self.path} cannot be a walker: {reason}.")

    def components(self, opensim_class: Any) -> list[Any]:
        """Return all of the model's components that are of one OpenSim class, such as `opensim.Muscle`."""
        return [component for component in map(opensim_class.safeDownCast, self.model.getComponentsList()) if component]

    def leg_indices(self, side: str) -> list[int]:
        """Return the indices in `names` of the coordinates of the leg "r" or "l"."""
        return [index for index, name in enumerate(self.names) if name.endswith(side)]

    def joint(self, name: str) -> Any:
        """Return the OpenSim joint that a coordinate belongs to."""
        return (self.coordinates | self.lumbar)[name].getJoint()

    def child(self, name: str) -> Any:
        """Return the OpenSim body that a coordinate's joint moves."""
        return self.joint(name).getChildFrame().findBaseFrame()

    def pose(self, angles: np.ndarray | dict[str, float]) -> None:
        """Put the model in a pose, given in radians: either all of the angles, or some by name with the rest at 0."""
        values = [angles.get(name, 0.0) for name in self.names] if isinstance(angles, dict) else angles
        for coordinate, value in zip(self.coordinates.values(), (self.signs * values).tolist(), strict=True):
            coordinate.setValue(self.state, value, False)  # False: without enforcing the constraints
        # Assembling would do this too, but takes twenty times as long as measuring every muscle.
        for coupler in self._couplers:
            arguments = self.opensim.Vector([leader.getValue(self.state) for leader in coupler.leaders])
            coupler.follower.setValue(self.state, coupler.scale * coupler.function.calcValue(arguments), False)
        if self._needs_assembly:
            self.model.assemble(self.state)
        self.model.realizePosition(self.state)

    def locate(self, frame: Any) -> Placement:
        """Return where an OpenSim body or frame is in the current pose."""
        transform = _homogeneous_matrix(frame.findTransformBetween(self.state, self.pelvis))
        return Placement(self._pelvis_axes @ transform[:3, 3], self._pelvis_axes @ transform[:3, :3])

    def locate_carried(self, body: Any, carrier: Any) -> Placement:
        """Return where a body would be in the current pose, had it been welded to `carrier` in the default pose."""
        offset = np.linalg.solve(self._default_transforms[carrier.getName()], self._default_transforms[body.getName()])
        origin, axes = self.locate(carrier)
        return Placement(origin + axes @ offset[:3, 3], axes @ offset[:3, :3])

    def movement(self, name: str, angle: float) -> Movement:
        """Return how a coordinate moves its body as it turns from 0 to `angle` radians. It is left at that angle."""
        self.pose({})
        start = self.locate(self.child(name))
        self.pose({name: angle})
        end = self.locate(self.child(name))
        rotation = Rotation.from_matrix(end.axes @ start.axes.T)
        return Movement(end.origin - rotation.apply(start.origin), rotation)

    def _load(self, without_joints: Collection[str] = ()) -> None:
        self.model = self.opensim.Model(str(self.path))
        for name in without_joints:
            self.model.updJointSet().remove(self.model.getJointSet().getIndex(name))
        self.state = self.model.initSystem()
        self._release_braces()
        self.model.realizePosition(self.state)
        self.coordinates = self._find_coordinates()
        self.pelvis = self.coordinates["hip_flexion_r"].getJoint().getParentFrame().findBaseFrame()
        self.planar = "hip_adduction_r" not in self.coordinates
        self.lumbar = self._find_lumbar()

    def _find_lumbar(self) -> dict[str, Any]:
        """Return the free coordinates of the lumbar joint, if there is one that hangs from the pelvis."""
        lumbar = {}
        for name in ["lumbar_extension"] if self.planar else LUMBAR_AXES:
            for coordinate in self.model.getCoordinateSet():
                is_named = re.fullmatch(LUMBAR_PATTERNS[name], coordinate.getName(), re.IGNORECASE)
                parent = coordinate.getJoint().getParentFrame().findBaseFrame()
                if is_named and parent.getName() == self.pelvis.getName() and not coordinate.isConstrained(self.state):
                    lumbar[name] = coordinate
        return lumbar

    def _find_carriers(self, *tie_classes: str) -> dict[str, str]:
        segment_by_main_body = {self.pelvis.getName(): "pelvis"}
        segment_by_main_body |= {self.child(name).getName(): segment for segment, name in self.moved_by.items()}
        joints = [self.joint(name).getAbsolutePathString() for name in self.moved_by.values()]
        return find_carriers(self.model, segment_by_main_body, joints, tie_classes)

    def _find_loop_joints(self) -> list[str]:
        """Return the joints other than the body's own that join two segments, as a brace's hinge does.

        OpenSim might hang the limb from one of these, in place of its own joint.
        """
        own_joints = {self.joint(name).getName() for name in self.coordinates | self.lumbar}
        carriers = self._find_carriers("Joint")
        loop_joints = []
        for joint in self.model.getJointSet():
            segments = {carriers[body] for body in bodies_of(joint)} - {GROUND}
            if joint.getName() not in own_joints and len(segments) > 1:
                loop_joints.append(joint.getName())
        return loop_joints

    def _release_braces(self) -> None:
        """Switch off each constraint on a body that no muscle pulls. It is a brace's strap, and must hold no joint."""
        path_points = self.components(self.opensim.AbstractPathPoint)
        pulled_bodies = {point.getParentFrame().findBaseFrame().getName() for point in path_points}
        for constraint in self.model.getConstraintSet():
            if not pulled_bodies.issuperset(bodies_of(constraint)):
                constraint.setIsEnforced(self.state, False)

    def _find_coordinates(self) -> dict[str, Any]:
        """Return the model's coordinate for each of the twin's. Only those that are free in both legs are kept."""
        free = {
            coordinate.getName(): coordinate
            for coordinate in self.model.getCoordinateSet()
            if not coordinate.isConstrained(self.state)
        }
        coordinates = {}
        for side, side_pattern in SIDE_PATTERNS.items():
            for stem, rule in COORDINATE_RULES.items():
                pattern = f"{rule.pattern}_{side_pattern}|{side_pattern}_{rule.pattern}"
                matches = [name for name in free if re.fullmatch(pattern, name, re.IGNORECASE)]
                if matches:
                    coordinates[f"{stem}_{side}"] = free[matches[0]]
        missing = [name for name in SEGMENT_COORDINATES.values() if name not in coordinates]
        if missing:
            raise self.refusal(
                f"it needs two legs, and {', '.join(missing)} are missing, locked or prescribed. "
                f"Its free coordinates are: {', '.join(list(free)[:40]) or 'none'}"
            )
        in_both_legs = {stem for stem in COORDINATE_RULES if f"{stem}_r" in coordinates and f"{stem}_l" in coordinates}
        kept = in_both_legs if "hip_adduction" in in_both_legs else SAGITTAL
        return {name: coordinate for name, coordinate in coordinates.items() if sideless(name) in kept}

    def _find_couplers(self) -> tuple[list[_Coupler], bool]:
        """Return the constraints by which a coordinate follows others, and whether any of another kind is enforced."""
        coordinates = self.model.getCoordinateSet()
        enforced = [constraint for constraint in self.model.getConstraintSet() if constraint.isEnforced(self.state)]
        couplers = []
        for constraint in enforced:
            coupler = self.opensim.CoordinateCouplerConstraint.safeDownCast(constraint)
            if not coupler:
                continue
            leader_names = coupler.getIndependentCoordinateNames()
            leaders = [coordinates.get(leader_names.get(index)) for index in range(leader_names.getSize())]
            follower = coordinates.get(coupler.getDependentCoordinateName())
            scale = float(coupler.getPropertyByName("scale_factor").toString())
            couplers.append(_Coupler(follower, leaders, coupler.getFunction(), scale))
        return couplers, len(couplers) < len(enforced)

    def _find_pelvis_axes(self) -> np.ndarray:
        """Return the matrix whose rows are those of the pelvis's axes that point forward, left and up."""
        self.pose({})
        right_hip = self.locate(self.child("hip_flexion_r")).origin
        left_hip = self.locate(self.child("hip_flexion_l")).origin
        right_ankle = self.locate(self.child("ankle_angle_r")).origin
        leg_length = np.linalg.norm(right_hip - right_ankle)
        if not SHORTEST_LEG_M < leg_length < LONGEST_LEG_M:
            raise self.refusal(f"its leg is {leg_length:.3g} m from hip to ankle. Are its lengths in metres?")
        upward = _nearest_axis(right_hip - right_ankle)
        if np.allclose(left_hip, right_hip):  # a planar model may hang both legs from one point, and x is then forward
            leftward = np.cross(upward, [1, 0, 0])
        else:
            leftward = _nearest_axis(left_hip - right_hip)
        forward = np.cross(leftward, upward)
        if not forward.any():
            raise self.refusal("with its joints at 0, its legs do not hang down from the pelvis")
        return np.array([forward, leftward, upward])

    def _find_sign(self, name: str) -> float:
        """Return 1 if the model's coordinate turns the leg as the twin's does, and -1 if it turns it the other way."""
        expected_axis = np.array(COORDINATE_RULES[sideless(name)].axis)
        if name.endswith("_l"):
            expected_axis = expected_axis * [-1, 1, -1]  # an axis of rotation, seen in a mirror
        alignment = self.movement(name, PROBE_RAD).rotation.as_rotvec() @ expected_axis / PROBE_RAD
        if abs(alignment) < MIN_ALIGNMENT:
            raise self.refusal(f"{self.coordinates[name].getName()} does not turn the leg as {sideless(name)} should")
        return np.sign(alignment)

    def _find_ranges(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the widest ranges and those of gait, both cut to the model's own limits."""
        ends = [[coordinate.getRangeMin(), coordinate.getRangeMax()] for coordinate in self.coordinates.values()]
        limits = np.sort(self.signs[:, None] * ends)
        rules = [COORDINATE_RULES[sideless(name)] for name in self.names]
        widest = np.clip(np.radians([rule.widest_deg for rule in rules]), limits[:, :1], limits[:, 1:])
        gait = np.clip(np.radians([rule.gait_deg for rule in rules]), limits[:, :1], limits[:, 1:])
        for name, (low, high), gait_range in zip(self.names, np.degrees(limits), gait, strict=True):
            if np.degrees(np.ptp(gait_range)) < MIN_GAIT_RANGE_DEG:
                raise self.refusal(f"{name} runs from {low:.0f}° to {high:.0f}°, which leaves no room for gait")
        return widest, gait


def _nearest_axis(vector: np.ndarray) -> np.ndarray:
    """Return the unit vector along plus or minus x, y or z that is nearest to `vector`."""
    return np.sign(vector) * np.eye(3)[np.abs(vector).argmax()]


def _homogeneous_matrix(transform: Any) -> np.ndarray:
    """Return an OpenSim transform as a 4 × 4 matrix."""
    rotation = transform.R()
    matrix = np.eye(4)
    for row in range(3):
        matrix[row, :3] = [rotation.get(row, column) for column in range(3)]
    matrix[:3, 3] = transform.p().to_numpy()
    return matrix
