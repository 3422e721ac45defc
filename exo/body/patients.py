"""A patient is everything that can differ between the bodies of one batch."""

from dataclasses import dataclass, fields
from typing import Any, Protocol

import numpy as np

TRAITS = {
    "mass": (0.3, 3, 1.0),
    "tempo": (0.5, 2, 1.0),
    "extra_delay": (0, 0.5, 0.0),
    "extra_noise": (0, 20, 0.0),
    "slope": (-15, 15, 0.0),
    "push": (0, 5000, 0.0),
}
"""The fields of a patient that are not impairments: each one's lowest, highest and usual value."""


@dataclass(frozen=True)
class Patient:
    """One patient, or many: then each field is an array with a row for each."""

    f0: np.ndarray
    activation_time: np.ndarray
    shortening: np.ndarray
    """The three impairments, a value a muscle."""
    mass: np.ndarray
    """Multiplies the body's."""
    tempo: np.ndarray
    """How many times faster than recorded the reference plays."""
    extra_delay: np.ndarray
    extra_noise: np.ndarray
    """Added to the device's own sensor delay, in seconds, and noise, in degrees."""
    slope: np.ndarray
    """Degrees uphill."""
    push: np.ndarray
    """Newtons of the push that comes halfway through an episode."""
    nerves: np.ndarray
    """1 if weak muscles keep their mass."""
    stature: np.ndarray
    build: np.ndarray
    """Multiply the body's lengths and its forces. `mass` includes the build."""
    contractures: np.ndarray
    reflexes: np.ndarray
    """Rows that replace those of the body's last tissues, and the thresholds and gains of its last reflexes."""
    walk: np.ndarray
    """Speeds in m/s that share the episode equally. With none, they are the task's."""

    @classmethod
    def with_knobs(cls, knobs: dict[str, np.ndarray], **changes: Any) -> "Patient":
        usual: dict[str, Any] = {name: value for name, (*_, value) in TRAITS.items()}
        usual |= {"nerves": 0, "stature": 1, "build": 1, "walk": []}
        usual |= {"contractures": np.zeros((0, 5)), "reflexes": np.zeros((0, 2))}
        return cls(**knobs, **{name: np.array(value, float) for name, value in (usual | changes).items()})

    @classmethod
    def stack(cls, patients: "list[Patient]") -> "Patient":
        return cls(*(np.array([getattr(one, field.name) for one in patients]) for field in fields(cls)))

    def arrays(self) -> dict[str, np.ndarray]:
        return dict(vars(self))


class Population(Protocol):
    @property
    def longest_extra_delay(self) -> float: ...

    @property
    def examined(self) -> bool:
        """Whether each has a size, findings and a walk of their own."""

    def draw(self, stream: tuple[int, ...], episode: int) -> Patient:
        """The patient of an episode of a random stream."""


@dataclass(frozen=True)
class OnePatient:
    patient: Patient
    examined = False

    @property
    def longest_extra_delay(self) -> float:
        return float(self.patient.extra_delay)

    def draw(self, stream: tuple[int, ...], episode: int) -> Patient:
        return self.patient
