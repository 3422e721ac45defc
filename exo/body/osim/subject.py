"""A user's OpenSim model, seen in the twin's coordinates, signs and axes."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from exo.body.body import SIDES, sideless
from exo.body.osim.attachments import GROUND, bodies_of, carriers
from exo.body.osim.library import load_opensim
from exo.errors import ExoError

JOINTS = {
    "hip_flexion": ("hip_?flex(ion)?", (0, -1, 0), (-30, 120), (-25, 50)),
    "hip_adduction": ("hip_?add(uction)?", (1, 0, 0), (-50, 30), (-15, 15)),
    "hip_rotation": ("hip_?rot(ation)?", (0, 0, 1), (-40, 40), (-20, 20)),
    "knee_angle": ("knee(_?(angle|flex|flexion|ext|extension))?", (0, 1, 0), (-10, 140), (0, 75)),
    "ankle_angle": ("ankle(_?(angle|flex|flexion|dorsiflexion))?", (0, -1, 0), (-40, 30), (-25, 20)),
}
"""How models spell it, its axis on the right leg, and in degrees the most that a twin allows and the range of gait."""
SAGITTAL = ("hip_flexion", "knee_angle", "ankle_angle")
MOVED_BY = {
    f"{part}_{side}": f"{name}_{side}"
    for side in SIDES
    for part, name in zip(("thigh", "shank", "foot"), SAGITTAL, strict=True)
}
"""Each segment's coordinate."""
SIDE_SPELLINGS = {"r": "(r|right)", "l": "(l|left)"}
LEAST_ALIGNMENT = 0.7
"""The cosine between a joint's axis and the one that its name promises."""


class Subject:
    """Coordinates that the twin lacks stay at the model's default values."""

    def __init__(self, path: Path) -> None:
        self.path, self.opensim = path, load_opensim()
        self._load()
        self._assembled = {
            own.getName(): _matrix(own.getTransformInGround(self.state)) for own in self.model.getBodyList()
        }
        self.carrier = self._find_carriers("Joint", "Constraint", "BushingForce")
        """By body, the segment that carries it, or the ground."""
        if loops := self._find_loops():
            self._load(loops)
        self.names = list(self.coordinates)
        self.planar = "hip_adduction_r" not in self.names
        for coordinate in self.model.getCoordinateSet():
            coordinate.setClamped(self.state, False)
        self._couplers, self._needs_assembly = self._find_couplers()
        self.signs, self._turn = np.ones(len(self.names)), np.eye(3)
        self._turn = self._find_axes()
        self.signs = np.array([self._find_sign(name) for name in self.names])
        self.ranges, self.gait_ranges = self._find_ranges()

    def refuse(self, reason: str) -> ExoError:
        return ExoError(f"{self.path} cannot be a walker: {reason}.")

    def joint(self, name: str) -> Any:
        return self.coordinates[name].getJoint()

    def child(self, name: str) -> Any:
        """The body that a coordinate's joint moves."""
        return self.joint(name).getChildFrame().findBaseFrame()

    def pose(self, angles: np.ndarray | dict[str, float]) -> None:
        """Radians: all of them, or some by name with the rest at 0."""
        values = [angles.get(name, 0.0) for name in self.names] if isinstance(angles, dict) else angles
        for coordinate, value in zip(self.coordinates.values(), (self.signs * values).tolist(), strict=True):
            coordinate.setValue(self.state, value, False)
        # Assembling would do this too, but takes twenty times as long as measuring every muscle.
        for follower, leaders, function, scale in self._couplers:
            arguments = self.opensim.Vector([leader.getValue(self.state) for leader in leaders])
            follower.setValue(self.state, scale * function.calcValue(arguments), False)
        if self._needs_assembly:
            self.model.assemble(self.state)
        self.model.realizePosition(self.state)

    def locate(self, frame: Any) -> tuple[np.ndarray, np.ndarray]:
        """A frame's origin and axes (as columns), from the pelvis: forward, left, up."""
        transform = _matrix(frame.findTransformBetween(self.state, self.pelvis))
        return self._turn @ transform[:3, 3], self._turn @ transform[:3, :3]

    def carried(self, body: Any, carrier: Any) -> tuple[np.ndarray, np.ndarray]:
        """As `locate`, for a body that keeps the place on another that it had in the model's default pose."""
        offset = np.linalg.solve(self._assembled[carrier.getName()], self._assembled[body.getName()])
        origin, axes = self.locate(carrier)
        return origin + axes @ offset[:3, 3], axes @ offset[:3, :3]

    def movement(self, name: str, angle: float) -> tuple[np.ndarray, Rotation]:
        """How one coordinate moves its body from the zero pose: x goes to rotation(x) + shift."""
        self.pose({})
        start, start_axes = self.locate(self.child(name))
        self.pose({name: angle})
        end, end_axes = self.locate(self.child(name))
        rotation = Rotation.from_matrix(end_axes @ start_axes.T)
        return end - rotation.apply(start), rotation

    def _load(self, without: Collection[str] = ()) -> None:
        self.model = self.opensim.Model(str(self.path))
        for name in without:
            self.model.updJointSet().remove(self.model.getJointSet().getIndex(name))
        self.state = self.model.initSystem()
        self._release_braces()
        self.model.realizePosition(self.state)
        self.coordinates = self._find_coordinates()
        """OpenSim's own, by the twin's name."""
        self.pelvis = self.joint("hip_flexion_r").getParentFrame().findBaseFrame()

    def _find_carriers(self, *kinds: str) -> dict[str, str]:
        firsts = {self.child(name).getName(): segment for segment, name in MOVED_BY.items()}
        joints = [self.joint(name).getAbsolutePathString() for name in MOVED_BY.values()]
        return carriers(self.model, {self.pelvis.getName(): "pelvis"} | firsts, joints, kinds)

    def _find_loops(self) -> list[str]:
        """A brace's joints between two segments. OpenSim might hang the limb from one, in place of its own joint."""
        own, carrier = {self.joint(name).getName() for name in self.coordinates}, self._find_carriers("Joint")
        ends = {joint.getName(): {carrier[body] for body in bodies_of(joint)} for joint in self.model.getJointSet()}
        return [name for name, segments in ends.items() if name not in own and len(segments - {GROUND}) > 1]

    def _release_braces(self) -> None:
        """A constraint on a body that no muscle pulls is a brace's strap or the like, and must not hold a joint."""
        points = filter(None, map(self.opensim.AbstractPathPoint.safeDownCast, self.model.getComponentsList()))
        pulled = {point.getParentFrame().findBaseFrame().getName() for point in points}
        for constraint in self.model.getConstraintSet():
            if not pulled.issuperset(bodies_of(constraint)):
                constraint.setIsEnforced(self.state, False)

    def _find_coordinates(self) -> dict[str, Any]:
        own = {coordinate.getName(): coordinate for coordinate in self.model.getCoordinateSet()}
        free = [name for name, coordinate in own.items() if not coordinate.isConstrained(self.state)]
        found: dict[str, Any] = {}
        for side, spelt in SIDE_SPELLINGS.items():
            for joint, (pattern, *_) in JOINTS.items():
                for name in free:
                    if re.fullmatch(f"{pattern}_{spelt}|{spelt}_{pattern}", name, re.IGNORECASE):
                        found.setdefault(f"{joint}_{side}", own[name])
        if missing := [name for side in SIDES for joint in SAGITTAL if (name := f"{joint}_{side}") not in found]:
            raise self.refuse(
                f"it needs two legs, and {', '.join(missing)} are missing, locked or prescribed. "
                f"Its free coordinates are: {', '.join(free[:40]) or 'none'}"
            )
        paired = {joint for joint in JOINTS if all(f"{joint}_{side}" in found for side in SIDES)}
        kept = paired if "hip_adduction" in paired else SAGITTAL
        return {name: coordinate for name, coordinate in found.items() if sideless(name) in kept}

    def _find_couplers(self) -> tuple[list[tuple[Any, list[Any], Any, float]], bool]:
        """Coordinates that follow others, and whether there are constraints of any other kind."""
        coordinates, couplers = self.model.getCoordinateSet(), []
        enforced = [constraint for constraint in self.model.getConstraintSet() if constraint.isEnforced(self.state)]
        for coupler in filter(None, map(self.opensim.CoordinateCouplerConstraint.safeDownCast, enforced)):
            names = coupler.getIndependentCoordinateNames()
            leaders = [coordinates.get(names.get(index)) for index in range(names.getSize())]
            follower = coordinates.get(coupler.getDependentCoordinateName())
            scale = float(coupler.getPropertyByName("scale_factor").toString())
            couplers.append((follower, leaders, coupler.getFunction(), scale))
        return couplers, len(couplers) < len(enforced)

    def _find_axes(self) -> np.ndarray:
        """Which of the pelvis's axes point forward, left and up, as rows."""
        self.pose({})
        joints = ("hip_flexion_r", "hip_flexion_l", "ankle_angle_r")
        right, left, ankle = (self.locate(self.child(name))[0] for name in joints)
        leftward, upward = (np.sign(v) * (np.arange(3) == np.abs(v).argmax()) for v in (left - right, right - ankle))
        if not 0.2 < (length := np.linalg.norm(right - ankle)) < 1.5:
            raise self.refuse(f"its leg is {length:.3g} m from hip to ankle. Are its lengths in metres?")
        if np.allclose(left, right):  # a planar model may hang both legs from one point
            leftward = np.cross(upward, [1, 0, 0])
        if not np.cross(leftward, upward).any():
            raise self.refuse("with its joints at 0, its legs do not hang down from the pelvis")
        return np.array([np.cross(leftward, upward), leftward, upward])

    def _find_sign(self, name: str) -> float:
        expected = np.array(JOINTS[sideless(name)][1]) * ([1, 1, 1] if name.endswith("_r") else [-1, 1, -1])
        alignment = self.movement(name, 0.1)[1].as_rotvec() @ expected / 0.1
        if abs(alignment) < LEAST_ALIGNMENT:
            raise self.refuse(f"{self.coordinates[name].getName()} does not turn the leg as {sideless(name)} should")
        return np.sign(alignment)

    def _find_ranges(self) -> tuple[np.ndarray, np.ndarray]:
        ends = [[coordinate.getRangeMin(), coordinate.getRangeMax()] for coordinate in self.coordinates.values()]
        own = np.sort(self.signs[:, None] * ends)
        widest, gait = (np.radians([JOINTS[sideless(name)][column] for name in self.names]) for column in (2, 3))
        widest, gait = (np.clip(limits, own[:, :1], own[:, 1:]) for limits in (widest, gait))
        for name, (low, high), span in zip(self.names, np.degrees(own), np.degrees(np.ptp(gait, axis=1)), strict=True):
            if span < 10:
                raise self.refuse(f"{name} runs from {low:.0f}° to {high:.0f}°, which leaves no room for gait")
        return widest, gait


def _matrix(transform: Any) -> np.ndarray:
    """4 × 4."""
    rotation, matrix = transform.R(), np.eye(4)
    matrix[:3, :3] = [[rotation.get(row, column) for column in range(3)] for row in range(3)]
    matrix[:3, 3] = transform.p().to_numpy()
    return matrix
