"""A walker's body: a MuJoCo skeleton, the muscles that move it, and the passive tissue and reflexes at its joints.

A coordinate is the angle of one hinge, such as `knee_angle_l`. A muscle group is all the muscles that turn one
coordinate one way, such as `knee_extensors_l`. A name ends in `_r` or `_l` for its side.

A body is stored as two files: `skeleton.xml`, and `anatomy.json`, whose keys are the fields of the classes here.
The twin of an OpenSim model has a third, `lines.json`.
"""

import hashlib
import json
from dataclasses import MISSING, asdict, astuple, dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from exo.body.lines import LINES_FILE, Line, load_lines, save_lines
from exo.body.paths import MusclePath
from exo.body.tested_groups import tested_group
from exo.config.motion import PASSIVE_JOINTS
from exo.errors import ExoError, reworded
from exo.files import read_json, read_text, write_file

FORMAT = 3
"""The format of `anatomy.json`."""
MOTOR_CONTROL_KEY = "nerves"
"""The key under which `anatomy.json` holds a body's `motor_control`. It counts in the digest, so it cannot change."""
SIDES = ("r", "l")
"""The two sides, in the order of every array that has both."""
LUMBAR_AXES = {"lumbar_extension": (0, -1, 0), "lumbar_bending": (1, 0, 0), "lumbar_rotation": (0, 0, 1)}
"""The axis of each hinge between the pelvis and the torso, as forward, left and up."""
GROUP_ACTIONS = {
    "hip_flexors": ("hip_flexion", 1),
    "hip_extensors": ("hip_flexion", -1),
    "hip_abductors": ("hip_adduction", -1),
    "hip_adductors": ("hip_adduction", 1),
    "hip_internal_rotators": ("hip_rotation", 1),
    "hip_external_rotators": ("hip_rotation", -1),
    "knee_flexors": ("knee_angle", 1),
    "knee_extensors": ("knee_angle", -1),
    "plantarflexors": ("ankle_angle", -1),
    "dorsiflexors": ("ankle_angle", 1),
}
"""The coordinate that each muscle group moves, and whether it raises that angle, 1, or lowers it, -1."""
GROUPS = tuple(f"{group}_{side}" for side in SIDES for group in GROUP_ACTIONS)
"""Every muscle group with its side, the right ones first."""
MID_STRIDE_DEG = {"hip_flexion": 15, "knee_angle": 25}
"""The pose in which muscles' moment arms are compared. Every other angle is 0."""


def sideless(name: str) -> str:
    """Return a name without its `_l` or `_r`, if it has one."""
    return name[:-2] if name.endswith(("_l", "_r")) else name


def other_side(name: str) -> str:
    """Return a name with `_l` and `_r` swapped. A name with no side stays as it is."""
    return sideless(name) + {"_l": "_r", "_r": "_l"}.get(name[-2:], "")


@dataclass(frozen=True)
class Coordinate:
    """The angle of one hinge, with the range over which the muscles' paths were fitted."""

    name: str
    low: float
    """The lower end of that range, in radians."""
    high: float
    """Its upper end, in radians."""


@dataclass(frozen=True)
class Muscle:
    """A Hill-type muscle (Zajac 1989) with MuJoCo's curves of force against length and speed."""

    name: str
    groups: tuple[str, ...]
    """Those of `GROUPS` that it acts in."""
    path: MusclePath
    """The length of muscle and tendon together, as a function of the coordinates that they cross."""
    max_force: float
    """The maximum isometric force, f0, in newtons."""
    optimal_length: float
    """The length at which the fibre makes that force, in metres."""
    slack_length: float
    """The tendon's length when it carries nothing, in metres."""
    shortest: float
    """The shortest length at which the fibre makes active force, in optimal lengths."""
    longest: float
    """The longest such length, in optimal lengths."""
    max_speed: float
    """The maximum contraction velocity, in optimal lengths a second."""
    passive_force: float
    """MuJoCo's `fpmax`, which scales the passive force of a stretched fibre, as a share of f0."""
    eccentric_force: float
    """The most that lengthening multiplies the active force by."""
    tendon_stretch: float = 0.0
    """How far a force of f0 stretches the tendon, in metres. At 0 the tendon is rigid."""


def along_tendon(force: float, optimal: float, slack: float, pennation: float) -> dict[str, float]:
    """Return the `max_force`, `optimal_length` and `slack_length` of the `Muscle` that stands for a pennate one.

    Our fibres lie along their tendon. These figures match the pennate muscle's force, and the slope of that force, at
    its optimal length.

    Args:
        force: The pennate fibres' maximum isometric force, in newtons.
        optimal: Their optimal length, in metres.
        slack: The tendon's slack length, in metres.
        pennation: The angle between fibres and tendon at the optimal length, in radians.
    """
    cosine = float(np.cos(pennation))
    return {
        "max_force": force * cosine,
        "optimal_length": optimal / cosine,
        "slack_length": slack + optimal * cosine - optimal / cosine,
    }


@dataclass(frozen=True)
class Tissue:
    """Something passive at a joint: ligaments, a contracture, or the spring of a prosthesis.

    It puts a moment of `moment` × exp(`rate` × angle) − `stiffness` × angle on its coordinate.
    """

    coordinate: str
    moment: float
    """The exponential's moment where the angle is 0, in Nm."""
    rate: float
    """How fast that moment grows with the angle, per radian."""
    stiffness: float = 0.0
    """In Nm a radian."""
    impairment: bool = False
    """Whether it is a patient's own: a contracture or a prosthesis."""
    end: float = 0.0
    """The end of a contracture's range, in radians. The angle counts from there."""
    coupled: str = ""
    """A second coordinate that it spans, if any."""
    ratio: float = 0.0
    """This much of the second coordinate's angle adds to the angle, and this much of the moment acts there too."""

    @property
    def row(self) -> tuple[float, ...]:
        """Its numbers, in the order in which the simulation holds them."""
        return self.moment, self.rate, self.stiffness, self.end, self.ratio


@dataclass(frozen=True)
class Reflex:
    """The stretch reflex of one spastic muscle. `exo.body.scales.Spasticity` explains its figures."""

    muscle: str
    threshold: float
    """In optimal lengths a second."""
    gain: float
    delay: float
    """In seconds."""


@dataclass(frozen=True)
class Synergy:
    """A muscle group that cannot be used alone: some of its excitation spreads to the muscles of other groups."""

    group: str
    partners: tuple[str, ...]
    gain: float
    """The share of the group's mean excitation that is added to that of each of its partners' muscles."""


@dataclass(frozen=True)
class Size:
    """A body's size, as multiples of the body that it was scaled from."""

    length: float = 1.0
    """Multiplies lengths."""
    mass: float = 1.0
    """Multiplies masses and forces."""
    of: str = ""
    """The digest of the body that it was scaled from. It is empty for a body that was not scaled."""

    @property
    def time(self) -> float:
        """What multiplies times and speeds. At one Froude number, both go as the root of length."""
        return self.length**0.5

    @property
    def moment(self) -> float:
        """What multiplies joint moments."""
        return self.mass * self.length


@dataclass(frozen=True)
class MotorControl:
    """What marks an everyday body, which can stand, walk at any speed, and feel everything late."""

    servo_weakens: bool = False
    """Whether each joint's servo loses its stiffness and damping as the muscles there lose their strength."""
    of_format_2: dict[str, Any] | None = None
    """What a file of format 2 held in place of this. Nothing reads it, but it counts in that body's digest."""

    @classmethod
    def from_table(cls, table: dict[str, Any]) -> "MotorControl":
        """Return what `anatomy.json` holds. Every servo of format 2 weakened, and its file does not say so."""
        return cls(**table) if "servo_weakens" in table else cls(servo_weakens=True, of_format_2=table)

    def table(self) -> dict[str, Any]:
        """Return it as `anatomy.json` holds it."""
        return self.of_format_2 or {"servo_weakens": self.servo_weakens}


@dataclass(frozen=True)
class EnergyPrices:
    """The four coefficients of the `work` energy model. The defaults are those of a body whose file gives none."""

    slow_heat: float = 25.0
    """The heat of holding a force in the slow fibres that are recruited first, in W for each kg of active muscle."""
    full_heat: float = 89.0
    """The heat of holding a force at full activation, in W for each kg of muscle."""
    efficiency: float = 0.4
    """The joules of work that shortening fibres do for each joule that they spend beyond that heat."""
    lengthening: float = 0.1
    """The joules that lengthening fibres spend for each joule that they absorb."""


@dataclass(frozen=True)
class Body:
    """A skeleton with its muscles, tissues and reflexes."""

    name: str
    credit: str
    """Whose work it derives from, and under what licence."""
    skeleton: str
    """MuJoCo's XML, as `exo.body.skeleton` writes it: a free pelvis, then one hinge for each coordinate, in order."""
    coordinates: tuple[Coordinate, ...]
    muscles: tuple[Muscle, ...]
    tissues: tuple[Tissue, ...] = ()
    motor_control: MotorControl | None = None
    """None for a rigid body, which only imitates."""
    size: Size = Size()
    reflexes: tuple[Reflex, ...] = ()
    energy: EnergyPrices = EnergyPrices()
    synergies: tuple[Synergy, ...] = ()
    lines: tuple[Line, ...] = field(default=(), compare=False, repr=False)
    """Its muscles' lines of action, unless they are benjaSIM's. They move nothing, and so are not in its digest."""

    @property
    def everyday(self) -> bool:
        """Whether it stands and walks at any speed, as the everyday body and the former one do, and is not rigid."""
        return self.motor_control is not None

    @cached_property
    def coordinate_names(self) -> list[str]:
        """The name of each coordinate, in order."""
        return [coordinate.name for coordinate in self.coordinates]

    @property
    def kind(self) -> str:
        """Which of benjaSIM's bodies it is, or is most like, as the setting `body` names them."""
        if not self.everyday:
            return "rigid"
        return "former" if self.servo_weakens else "everyday"

    @property
    def servo_weakens(self) -> bool:
        """Whether each joint's servo loses its stiffness and damping as the muscles there lose their strength."""
        return self.motor_control is not None and self.motor_control.servo_weakens

    @cached_property
    def driven(self) -> np.ndarray:
        """The indices of the coordinates that the walker controls, which are all but those of `PASSIVE_JOINTS`."""
        return np.flatnonzero([sideless(name) not in PASSIVE_JOINTS for name in self.coordinate_names])

    @cached_property
    def driven_names(self) -> list[str]:
        """The names of those coordinates, in the order of the walker's actions."""
        return [self.coordinate_names[index] for index in self.driven]

    @cached_property
    def coordinate_ranges(self) -> np.ndarray:
        """Each coordinate's lowest and highest angle, in radians: (2, coordinates)."""
        return np.array([(coordinate.low, coordinate.high) for coordinate in self.coordinates]).T

    @cached_property
    def trunk_axes(self) -> np.ndarray:
        """The axis about which each coordinate turns the trunk on the pelvis, or zeros: (coordinates, 3)."""
        return np.array([LUMBAR_AXES.get(name, (0, 0, 0)) for name in self.coordinate_names], float)

    @cached_property
    def muscle_names(self) -> list[str]:
        """The name of each muscle, in order."""
        return [muscle.name for muscle in self.muscles]

    @cached_property
    def group_shares(self) -> np.ndarray:
        """Each muscle's share of the f0 of each of `GROUPS`: (groups, muscles). An empty group's row is 0."""
        return self._shares([[group in muscle.groups for muscle in self.muscles] for group in GROUPS])

    @cached_property
    def coordinate_shares(self) -> np.ndarray:
        """Each muscle's share of the f0 of all those that cross each coordinate: (coordinates, muscles)."""
        crossing = [[name in muscle.path.coordinates for muscle in self.muscles] for name in self.coordinate_names]
        return self._shares(crossing)

    @cached_property
    def group_moments(self) -> np.ndarray:
        """Each muscle's f0 times its moment arm in mid-stride in each of `GROUPS`, in Nm: (groups, muscles)."""
        arms = [[of_muscle.get(group, 0.0) for of_muscle in self._moment_arms] for group in GROUPS]
        return self.parameter("max_force") * arms

    @property
    def group_members(self) -> dict[str, list[str]]:
        """For each of `GROUPS`, the names of the muscles that act in it."""
        return {group: [muscle.name for muscle in self.muscles if group in muscle.groups] for group in GROUPS}

    @cached_property
    def acting_groups(self) -> tuple[tuple[str, ...], ...]:
        """For each muscle, all the groups that it acts in."""
        return tuple(muscle.groups for muscle in self.muscles)

    @cached_property
    def tested_groups(self) -> tuple[tuple[str, ...], ...]:
        """For each muscle, the one group whose test in an exam it mainly serves, or none."""
        return tuple(map(tested_group, self.muscle_names, self._moment_arms))

    @cached_property
    def tested_moments(self) -> np.ndarray:
        """The `group_moments` of only those muscles that each group's test mainly serves: (groups, muscles)."""
        return self.group_moments * [[group in groups for groups in self.tested_groups] for group in GROUPS]

    @cached_property
    def digest(self) -> str:
        """A short hash of its two files. Policies store it, to know the body that they were trained on."""
        return hashlib.sha256((self.skeleton + self._anatomy_json()).encode()).hexdigest()[:16]

    @property
    def unscaled_digest(self) -> str:
        """The digest that it had before any scaling.

        A walker senses and acts in proportion to its size, so one policy serves a body at any size.
        """
        return self.size.of or self.digest

    def parameter(self, field: str) -> np.ndarray:
        """Return one field of `Muscle`, such as "max_force", for every muscle."""
        return np.array([getattr(muscle, field) for muscle in self.muscles])

    def save(self, folder: Path) -> None:
        """Write `skeleton.xml` and `anatomy.json` into a folder."""
        write_file(folder / "skeleton.xml", self.skeleton)
        write_file(folder / "anatomy.json", self._anatomy_json())
        if self.lines:
            save_lines(folder, self.lines)

    @classmethod
    def load(cls, folder: Path) -> "Body":
        """Return the body that was saved in a folder. Raise an `ExoError` if either file is missing or damaged."""
        stored = read_json(folder / "anatomy.json", FORMAT)
        skeleton = read_text(folder / "skeleton.xml")
        with reworded(ElementTree.ParseError, f"{folder / 'skeleton.xml'} is damaged or cut short", "."):
            ElementTree.fromstring(skeleton)
        try:
            return cls(
                name=stored["name"],
                credit=stored["credit"],
                skeleton=skeleton,
                coordinates=tuple(Coordinate(**coordinate) for coordinate in stored["coordinates"]),
                muscles=tuple(
                    Muscle(**muscle | {"groups": tuple(muscle["groups"]), "path": MusclePath(**muscle["path"])})
                    for muscle in stored["muscles"]
                ),
                tissues=tuple(Tissue(**tissue) for tissue in stored.get("tissues", ())),
                motor_control=MotorControl.from_table(control) if (control := stored.get(MOTOR_CONTROL_KEY)) else None,
                size=Size(**stored.get("size", {})),
                reflexes=tuple(Reflex(**reflex) for reflex in stored.get("reflexes", ())),
                energy=EnergyPrices(**stored.get("energy", {})),
                synergies=tuple(
                    Synergy(group, tuple(partners), gain) for group, partners, gain in stored.get("synergies", ())
                ),
                lines=load_lines(folder) if (folder / LINES_FILE).is_file() else (),
            )
        except (KeyError, TypeError) as error:
            raise ExoError(f"{folder / 'anatomy.json'} is damaged: {error!r}.") from error

    @cached_property
    def _moment_arms(self) -> list[dict[str, float]]:
        """For each muscle, its moment arm in mid-stride in each of its groups, in metres. None is below 0."""
        ranges = {coordinate.name: (coordinate.low, coordinate.high) for coordinate in self.coordinates}
        arms_of_muscles = []
        for muscle in self.muscles:
            by_group = {}
            if muscle.groups:
                crossed = muscle.path.coordinates
                angles = np.radians([MID_STRIDE_DEG.get(sideless(name), 0) for name in crossed])
                arms = muscle.path.arms(np.array([ranges[name] for name in crossed]), angles)
                by_joint = dict(zip(map(sideless, crossed), arms, strict=True))
                for group in muscle.groups:
                    joint, direction = GROUP_ACTIONS[sideless(group)]
                    by_group[group] = max(0.0, direction * by_joint.get(joint, 0.0))
            arms_of_muscles.append(by_group)
        return arms_of_muscles

    def _shares(self, members: list[list[bool]]) -> np.ndarray:
        """Return each muscle's share of the f0 of each row's members."""
        forces = np.where(members, self.parameter("max_force"), 0.0)
        return forces / np.maximum(forces.sum(1, keepdims=True), 1e-9)

    def _anatomy_json(self) -> str:
        """Return the text of `anatomy.json`. Every character of it counts in the digest."""
        optional: dict[str, Any] = {}
        if self.tissues:
            optional["tissues"] = [_without_defaults(tissue) for tissue in self.tissues]
        if self.motor_control:
            optional[MOTOR_CONTROL_KEY] = self.motor_control.table()
        if self.size.of:
            optional["size"] = asdict(self.size)
        if self.reflexes:
            optional["reflexes"] = [asdict(reflex) for reflex in self.reflexes]
        if self.energy != EnergyPrices():
            optional["energy"] = asdict(self.energy)
        if self.synergies:
            optional["synergies"] = [astuple(synergy) for synergy in self.synergies]
        lowest_format = 2 if optional else 1
        if optional.keys() & {"energy", "synergies"} or (self.motor_control and not self.motor_control.of_format_2):
            lowest_format = FORMAT
        required = {
            "format": lowest_format,
            "name": self.name,
            "credit": self.credit,
            "coordinates": [asdict(coordinate) for coordinate in self.coordinates],
        }
        head = json.dumps(required | optional).removesuffix("}")
        muscles = ",\n".join(json.dumps(asdict(muscle)) for muscle in self.muscles)  # a line each, for diffs
        return f'{head}, "muscles": [\n{muscles}\n]}}\n'


def _without_defaults(tissue: Tissue) -> dict[str, Any]:
    defaults = {spec.name: spec.default for spec in fields(Tissue) if spec.default is not MISSING}
    return {name: value for name, value in asdict(tissue).items() if name not in defaults or value != defaults[name]}
