"""A population's three cohorts: the patients for training, those for choosing settings, and those for the test.

A patient is known by the seed that draws them. Each cohort has seeds of its own, so no two of them share a patient.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from exo.body.body import GROUP_ACTIONS, sideless
from exo.body.patients import Patient
from exo.body.population import Population

FIRST_TRAINING_SEED = 10**9
"""Test patients have the seeds below this one."""
FIRST_VALIDATION_SEED = 5 * 10**18
"""Training's patients all have seeds below this one."""
SEEDS_APART = 10**6
"""How far each step in the seed of a training or an evaluation moves the first seed of its patients."""
UNLIMITED_SIZE = 2**62
"""The size of a cohort that stands for the whole population. It still fits between the two first seeds."""
PATIENT_STREAM = 6
"""Ends the seed of the random number that picks an episode's patient, to keep it apart from the episode's others."""
CLEARLY_WEAK = 0.5
"""A group is clearly weak if it keeps no more than this share of its f0, which is grade 4."""


def unreached(weak: Mapping[str, float], coordinates: Sequence[str]) -> str:
    """Return a patient's clearly weak groups at whose joints a device does not act, with commas between them.

    Args:
        weak: The share of f0 that each weak group or muscle keeps.
        coordinates: Those at which the device acts, such as `knee_angle_l`.
    """
    groups = []
    for name, share in weak.items():
        group = sideless(name)
        if share <= CLEARLY_WEAK and group in GROUP_ACTIONS:
            joint, _ = GROUP_ACTIONS[group]
            side = name.removeprefix(group)
            if not any(coordinate.startswith(joint + side) for coordinate in coordinates):
                groups.append(name)
    return ", ".join(groups)


@dataclass(frozen=True)
class Cohort:
    """The `PatientSource` that gives each episode one of a run of a population's seeds."""

    population: Population
    f0: np.ndarray
    """A share for each muscle, which multiplies each patient's own."""
    first_seed: int
    size: int | None = None
    """How many patients it has, counted from the first seed. None is the whole population."""
    in_order: bool = False
    """Whether the episodes take the patients in turn, and not at random."""
    keeps_muscle_mass: bool = False
    """Whether every patient's weak muscles keep their mass, whatever the population says."""

    @classmethod
    def for_testing(cls, population: Population, f0: np.ndarray, seed: int, validation: bool = False) -> "Cohort":
        """Return the test patients, or the validation ones. With seed 0, the test's episode N has patient N."""
        first_seed = seed * SEEDS_APART % FIRST_TRAINING_SEED
        if validation:
            first_seed += FIRST_VALIDATION_SEED
        return cls(population, f0, first_seed, SEEDS_APART, in_order=True)

    @classmethod
    def for_training(
        cls, population: Population, f0: np.ndarray, seed: int, size: int | None, in_order: bool
    ) -> "Cohort":
        """Return the patients of a training with this seed."""
        return cls(population, f0, FIRST_TRAINING_SEED + seed * SEEDS_APART, size, in_order)

    @property
    def longest_extra_delay(self) -> float:
        """The highest `extra_delay_s` that any of its patients can have, in seconds."""
        return self.population.trait_ranges["extra_delay_s"][1]

    @property
    def examined(self) -> bool:
        """Whether each patient has an exam, a size and a walk of their own."""
        return self.population.examined

    def seed(self, stream: tuple[int, ...], episode: int) -> int:
        """Return the seed of an episode's patient. `stream` is the seed of the environment's random numbers."""
        size = self.size or UNLIMITED_SIZE
        if self.in_order:
            return self.first_seed + episode % size
        return self.first_seed + int(np.random.default_rng([*stream, episode, PATIENT_STREAM]).integers(size))

    def draw(self, stream: tuple[int, ...], episode: int) -> Patient:
        """Return the patient of an episode."""
        patient = self.population.patient(self.seed(stream, episode))
        keeps_muscle_mass = np.maximum(patient.keeps_muscle_mass, self.keeps_muscle_mass)
        return replace(patient, f0=patient.f0 * self.f0, keeps_muscle_mass=keeps_muscle_mass)

    def describe(self, stream: tuple[int, ...], episode: int) -> dict[str, Any]:
        """Return the record of an episode's patient, as `Population.describe` gives it."""
        return self.population.describe(self.seed(stream, episode))
