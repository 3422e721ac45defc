"""A patient as the simulation holds one: everything that can differ between the bodies of one batch.

Some of it is impairment. The rest is the patient's size, their walk, and their traits. A trait is a figure that is no
impairment, such as the slope of the ground, so the healthy control has it too.

Each figure has one name in the code, which says its unit. Model files, checkpoints and recordings use shorter keys,
and `KEYS` is the one place that joins the two.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Protocol, TypeVar

import numpy as np

from exo.body.bounds import Bounds

Value = TypeVar("Value")

TRAITS = {
    "mass_scale": Bounds(0.3, 3, 1.0),
    "playback_rate": Bounds(0.5, 2, 1.0),
    "extra_delay_s": Bounds(0, 0.5, 0.0),
    "extra_noise_deg": Bounds(0, 20, 0.0),
    "slope_deg": Bounds(-15, 15, 0.0),
    "push_n": Bounds(0, 5000, 0.0),
}
"""The fields of `Patient` that are traits. A population draws them in this order, which fixes each seed's patient."""
KEYS = {
    "mass_scale": "mass",
    "playback_rate": "tempo",
    "extra_delay_s": "extra_delay",
    "extra_noise_deg": "extra_noise",
    "slope_deg": "slope",
    "push_n": "push",
    "keeps_muscle_mass": "nerves",
    "length_scale": "stature",
    "force_scale": "build",
    "walk_speeds_m_s": "walk",
}
"""The key under which each field of `Patient` is written in files. Any other field is written under its own name."""
CONTRACTURE_COLUMNS = 5
"""How many numbers describe a contracture: those of `Tissue.row`."""
REFLEX_COLUMNS = 2
"""How many numbers describe a reflex: its threshold and its gain."""


@dataclass(frozen=True)
class Patient:
    """One patient, or a batch of them. In a batch, each field has a first axis with an entry for each patient."""

    f0: np.ndarray
    """Each muscle's maximum isometric force, as a share of its healthy one."""
    activation_time: np.ndarray
    """How many times as long as usual each muscle takes to activate."""
    shortening: np.ndarray
    """How much each muscle is shortened by contracture, in optimal fibre lengths."""
    mass_scale: np.ndarray
    """Multiplies the body's mass. By itself it makes the patient heavier and no stronger."""
    playback_rate: np.ndarray
    """How many times faster than recorded the reference motion plays. It raises the cadence and keeps the stride."""
    extra_delay_s: np.ndarray
    """Added to the delay of the device's sensors."""
    extra_noise_deg: np.ndarray
    """Added to the noise of the device's sensors."""
    slope_deg: np.ndarray
    """The slope of the ground. Uphill is positive."""
    push_n: np.ndarray
    """The force of the push that comes halfway through an episode."""
    keeps_muscle_mass: np.ndarray
    """1 if weak muscles keep their mass, as when the nerves are the cause, and 0 if they have wasted away."""
    length_scale: np.ndarray
    """Multiplies the body's lengths."""
    force_scale: np.ndarray
    """Multiplies the body's forces. A larger person is both stronger and heavier, so `mass_scale` includes this."""
    contractures: np.ndarray
    """The `Tissue.row` of each of the body's last tissues, in place of its own. The shape is (tissues, 5)."""
    reflexes: np.ndarray
    """The threshold and the gain of each of the body's last reflexes, in place of its own: (reflexes, 2)."""
    walk_speeds_m_s: np.ndarray
    """The speeds of the patient's own walk, which share the episode equally. If it is empty, the task gives them."""

    @classmethod
    def with_knobs(cls, knobs: dict[str, np.ndarray], **changes: Any) -> "Patient":
        """Return one patient with this `f0`, `activation_time` and `shortening`, who is usual but for `changes`."""
        usual: dict[str, Any] = {name: bounds.usual for name, bounds in TRAITS.items()}
        usual |= {
            "keeps_muscle_mass": 0,
            "length_scale": 1,
            "force_scale": 1,
            "contractures": np.zeros((0, CONTRACTURE_COLUMNS)),
            "reflexes": np.zeros((0, REFLEX_COLUMNS)),
            "walk_speeds_m_s": [],
        }
        return cls(**knobs, **{name: np.array(value, float) for name, value in (usual | changes).items()})

    @classmethod
    def stack(cls, patients: "list[Patient]") -> "Patient":
        """Return single patients as one batch."""
        return cls(*(np.array([getattr(patient, field.name) for patient in patients]) for field in fields(cls)))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Patient":
        """Return the patient, or the batch, whose `arrays` these are."""
        return cls(**{field.name: arrays[KEYS.get(field.name, field.name)] for field in fields(cls)})

    def arrays(self) -> dict[str, np.ndarray]:
        """Return each field, not copied, under the key by which a checkpoint stores it."""
        return by_key(vars(self))


def by_key(by_name: Mapping[str, Value]) -> dict[str, Value]:
    """Return figures of a patient under the keys that files use for them."""
    return {KEYS.get(name, name): value for name, value in by_name.items()}


def traits_in(table: Mapping[str, Value]) -> dict[str, Value]:
    """Return the traits that a file's table gives, under their names in the code. Its other keys are left out."""
    names = {KEYS[name]: name for name in TRAITS}
    return {names[key]: value for key, value in table.items() if key in names}


class PatientSource(Protocol):
    """What gives each episode its patient: `OnePatient`, or a `Cohort` of a population."""

    @property
    def longest_extra_delay(self) -> float:
        """The highest `extra_delay_s` that any of its patients can have, in seconds."""

    @property
    def examined(self) -> bool:
        """Whether each patient has an exam, a size and a walk of their own."""

    def draw(self, stream: tuple[int, ...], episode: int) -> Patient:
        """Return the patient of an episode. `stream` is the seed of the environment's random numbers."""


@dataclass(frozen=True)
class OnePatient:
    """The `PatientSource` that gives every episode the same patient."""

    patient: Patient
    examined = False

    @property
    def longest_extra_delay(self) -> float:
        """The patient's `extra_delay_s`."""
        return float(self.patient.extra_delay_s)

    def draw(self, stream: tuple[int, ...], episode: int) -> Patient:
        """Return the patient, whatever the episode."""
        return self.patient
