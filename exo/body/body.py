"""A walker's body: a MuJoCo skeleton and the muscles that move it."""

import hashlib
import json
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from exo.body.paths import MusclePath
from exo.body.tested_groups import tested_group
from exo.errors import ExoError, reworded
from exo.files import read_json, read_text, write_file

FORMAT = 2
SIDES = ("r", "l")
LUMBAR_AXES = {"lumbar_extension": (0, -1, 0), "lumbar_bending": (1, 0, 0), "lumbar_rotation": (0, 0, 1)}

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
"""The coordinate that each muscle group moves, and which way."""
GROUPS = tuple(f"{group}_{side}" for side in SIDES for group in GROUP_ACTIONS)
MID_STRIDE_DEG = {"hip_flexion": 15, "knee_angle": 25}
"""The pose in which levers are compared. Every other angle is 0."""


def sideless(name: str) -> str:
    return name[:-2] if name.endswith(("_l", "_r")) else name


def other_side(name: str) -> str:
    return sideless(name) + {"_l": "_r", "_r": "_l"}.get(name[-2:], "")


@dataclass(frozen=True)
class Coordinate:
    name: str
    low: float
    high: float
    """The range, in radians, over which the muscle paths were fitted."""


@dataclass(frozen=True)
class Muscle:
    """A Hill-type muscle (Zajac 1989) with MuJoCo's curves. Lengths are in metres unless they say otherwise."""

    name: str
    groups: tuple[str, ...]
    path: MusclePath
    max_force: float
    """The maximum isometric force f0, in newtons."""
    optimal_length: float
    slack_length: float
    """Tendon slack length: the path's length less the fibre's, when the tendon carries nothing."""
    shortest: float
    longest: float
    """Between these, in optimal lengths, the fibre can make active force."""
    max_speed: float
    """The maximum contraction velocity, in optimal lengths a second."""
    passive_force: float
    """MuJoCo's `fpmax`, as a share of f0."""
    eccentric_force: float
    """The most that lengthening multiplies the force by."""
    tendon_stretch: float = 0.0
    """How far f0 stretches the tendon; 0 is rigid."""


def along_tendon(force: float, optimal: float, slack: float, pennation: float) -> dict[str, float]:
    """A twin's fibres lie along the tendon. These match a pennate one's force and its slope at the optimal length."""
    cosine = float(np.cos(pennation))
    return {
        "max_force": force * cosine,
        "optimal_length": optimal / cosine,
        "slack_length": slack + optimal * cosine - optimal / cosine,
    }


@dataclass(frozen=True)
class Tissue:
    """Ligaments, or a prosthesis: `moment` × exp(`rate` × angle) − `stiffness` × angle, in Nm and radians."""

    coordinate: str
    moment: float
    rate: float
    stiffness: float = 0.0
    impairment: bool = False
    """Whether it is a patient's own: a contracture or a prosthesis."""
    end: float = 0.0
    """Of a contracture's range. The angle counts from there."""
    coupled: str = ""
    ratio: float = 0.0
    """If it spans a second coordinate, this much of that one's angle adds to its own, and of its moment acts there."""

    @property
    def row(self) -> tuple[float, ...]:
        return self.moment, self.rate, self.stiffness, self.end, self.ratio


@dataclass(frozen=True)
class Reflex:
    """Spasticity, as in `exo.body.scales.Spasticity`."""

    muscle: str
    threshold: float
    gain: float
    delay: float


@dataclass(frozen=True)
class Size:
    """As multiples of the body that it was scaled from."""

    length: float = 1.0
    mass: float = 1.0
    of: str = ""
    """That body's digest."""

    @property
    def time(self) -> float:
        """Speeds too go as the root of length, at one Froude number."""
        return self.length**0.5

    @property
    def moment(self) -> float:
        return self.mass * self.length


@dataclass(frozen=True)
class Nerves:
    """What marks the everyday body, whose servo weakens with its muscles and whose senses can all be late.

    The figures are those that it was first made with, and count only in its digest. Those in use are the recipe's.
    """

    delay: float
    motor_noise: float
    gains: dict[str, list[float]]


@dataclass(frozen=True)
class Body:
    name: str
    credit: str
    skeleton: str
    """MJCF, as `exo.body.skeleton` writes it: a free pelvis, then one hinge for each coordinate, in order."""
    coordinates: tuple[Coordinate, ...]
    muscles: tuple[Muscle, ...]
    tissues: tuple[Tissue, ...] = ()
    nerves: Nerves | None = None
    """Without them, a stiff servo that weakness leaves alone holds the pose, and nothing is late or noisy."""
    size: Size = Size()
    reflexes: tuple[Reflex, ...] = ()

    @property
    def everyday(self) -> bool:
        return self.nerves is not None

    @cached_property
    def coordinate_names(self) -> list[str]:
        return [coordinate.name for coordinate in self.coordinates]

    @cached_property
    def muscle_names(self) -> list[str]:
        return [muscle.name for muscle in self.muscles]

    @cached_property
    def group_shares(self) -> np.ndarray:
        """Each muscle's share of each group's f0, a row for each of `GROUPS`. An empty group's row is 0."""
        return self._shares([[group in muscle.groups for muscle in self.muscles] for group in GROUPS])

    @cached_property
    def group_moments(self) -> np.ndarray:
        """Each muscle's f0 times its lever in mid-stride, in Nm, with a row for each of `GROUPS` that it acts in."""
        levers = [[own.get(group, 0.0) for own in self._levers] for group in GROUPS]
        return self.parameter("max_force") * levers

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
        """For each muscle, the one group whose test it mainly serves, if any."""
        return tuple(map(tested_group, self.muscle_names, self._levers))

    @cached_property
    def _levers(self) -> list[dict[str, float]]:
        """For each muscle, its moment arm in mid-stride in each of its groups, in metres."""
        ranges, levers = {own.name: (own.low, own.high) for own in self.coordinates}, []
        for muscle in self.muscles:
            spanned, arms = muscle.path.coordinates, {}
            if muscle.groups:
                angles = np.radians([MID_STRIDE_DEG.get(sideless(name), 0) for name in spanned])
                lengths = muscle.path.arms(np.array([ranges[name] for name in spanned]), angles)
                arms = dict(zip(map(sideless, spanned), lengths, strict=True))
            actions = {group: GROUP_ACTIONS[sideless(group)] for group in muscle.groups}
            levers.append({group: max(0.0, way * arms.get(joint, 0.0)) for group, (joint, way) in actions.items()})
        return levers

    @cached_property
    def coordinate_shares(self) -> np.ndarray:
        """The same among the muscles that cross each coordinate."""
        crossing = [[name in muscle.path.coordinates for muscle in self.muscles] for name in self.coordinate_names]
        return self._shares(crossing)

    def _shares(self, members: list[list[bool]]) -> np.ndarray:
        forces = self.parameter("max_force") * members
        return forces / np.maximum(forces.sum(1, keepdims=True), 1e-9)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256((self.skeleton + self._anatomy_json()).encode()).hexdigest()[:16]

    @property
    def unscaled_digest(self) -> str:
        """A walker senses and acts in proportion to its size, so one policy serves a body at any."""
        return self.size.of or self.digest

    def parameter(self, field: str) -> np.ndarray:
        """One field of `Muscle`, for every muscle."""
        return np.array([getattr(muscle, field) for muscle in self.muscles])

    def save(self, folder: Path) -> None:
        write_file(folder / "skeleton.xml", self.skeleton)
        write_file(folder / "anatomy.json", self._anatomy_json())

    @classmethod
    def load(cls, folder: Path) -> "Body":
        stored = read_json(folder / "anatomy.json", FORMAT)
        try:
            coordinates = tuple(Coordinate(**coordinate) for coordinate in stored["coordinates"])
            muscles = tuple(
                Muscle(**muscle | {"groups": tuple(muscle["groups"]), "path": MusclePath(**muscle["path"])})
                for muscle in stored["muscles"]
            )
            tissues = tuple(Tissue(**tissue) for tissue in stored.get("tissues", ()))
            nerves = Nerves(**stored["nerves"]) if "nerves" in stored else None
            with reworded(ElementTree.ParseError, f"{folder / 'skeleton.xml'} is damaged or cut short", "."):
                ElementTree.fromstring(skeleton := read_text(folder / "skeleton.xml"))
            own = Size(**stored.get("size", {})), tuple(Reflex(**reflex) for reflex in stored.get("reflexes", ()))
            return cls(stored["name"], stored["credit"], skeleton, coordinates, muscles, tissues, nerves, *own)
        except (KeyError, TypeError) as error:
            raise ExoError(f"{folder / 'anatomy.json'} is damaged: {error!r}.") from error

    def _anatomy_json(self) -> str:
        coordinates = [asdict(coordinate) for coordinate in self.coordinates]
        tissues = [{key: x for key, x in asdict(own).items() if x != getattr(Tissue, key, ...)} for own in self.tissues]
        added: dict = {"tissues": tissues, "nerves": self.nerves and asdict(self.nerves)}
        added |= {"size": self.size.of and asdict(self.size), "reflexes": list(map(asdict, self.reflexes))}
        added = {name: part for name, part in added.items() if part}  # a body without them keeps format 1's digest
        about = {"format": FORMAT if added else 1, "name": self.name, "credit": self.credit, "coordinates": coordinates}
        head = json.dumps(about | added)
        muscles = ",\n".join(json.dumps(asdict(muscle)) for muscle in self.muscles)  # a line each, for diffs
        return f'{head[:-1]}, "muscles": [\n{muscles}\n]}}\n'
