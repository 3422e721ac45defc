"""A population's three sets of patients: for training, for choosing, and for the test."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from exo.body.body import GROUP_ACTIONS, sideless
from exo.body.clinic import Clinic
from exo.body.distribution import Distribution
from exo.body.patients import Patient

FIRST_TRAINING_SEED, FIRST_VALIDATION_SEED = 10**9, 5 * 10**18
"""Test patients have the seeds below the first, and training's all lie between the two."""
SEEDS_APART = 10**6
CLEARLY_WEAK = 0.5
"""Grade 4."""


def unreached(weak: Mapping[str, float], coordinates: Sequence[str]) -> str:
    """The clearly weak groups of a patient, at whose joints a device of these coordinates does not act."""
    joints = {
        name: GROUP_ACTIONS[group][0] + name.removeprefix(group)
        for name, left in weak.items()
        if left <= CLEARLY_WEAK and (group := sideless(name)) in GROUP_ACTIONS
    }
    return ", ".join(name for name, joint in joints.items() if not any(x.startswith(joint) for x in coordinates))


@dataclass(frozen=True)
class Cohort:
    """A `Population` drawn from a distribution."""

    distribution: Distribution | Clinic
    f0: np.ndarray
    """Multiplies each patient's own."""
    first_seed: int
    size: int | None = None
    """How many patients, counted from the first seed; None is all of them."""
    in_order: bool = False
    nerves: bool = False
    """Whether they are the cause of everyone's weakness."""

    @classmethod
    def for_testing(
        cls, distribution: Distribution | Clinic, f0: np.ndarray, seed: int, validation: bool = False
    ) -> "Cohort":
        """With seed 0, episode N of the test is the patient of seed N."""
        first = FIRST_VALIDATION_SEED * validation + seed * SEEDS_APART % FIRST_TRAINING_SEED
        return cls(distribution, f0, first, SEEDS_APART, in_order=True)

    @classmethod
    def for_training(
        cls, distribution: Distribution | Clinic, f0: np.ndarray, seed: int, size: int | None, in_order: bool
    ) -> "Cohort":
        return cls(distribution, f0, FIRST_TRAINING_SEED + seed * SEEDS_APART, size, in_order)

    @property
    def longest_extra_delay(self) -> float:
        return self.distribution.ranges["extra_delay"][1]

    @property
    def examined(self) -> bool:
        return isinstance(self.distribution, Clinic)

    def seed(self, stream: tuple[int, ...], episode: int) -> int:
        size = self.size or 2**62
        if self.in_order:
            return self.first_seed + episode % size
        return self.first_seed + int(np.random.default_rng([*stream, episode, 6]).integers(size))

    def draw(self, stream: tuple[int, ...], episode: int) -> Patient:
        patient = self.distribution.patient(self.seed(stream, episode))
        return replace(patient, f0=patient.f0 * self.f0, nerves=np.maximum(patient.nerves, self.nerves))
