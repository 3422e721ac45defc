"""The observation terms that tell of the device itself: how hard its drives work, and which design a walker wears."""

from collections.abc import Sequence

import numpy as np

from exo.device.device import Device, on_each_body
from exo.device.drive_loads import DriveLoads
from exo.envs.state import State
from exo.envs.terms import ObservationTerm

STRONGEST_NM = 60.0
"""An ideal motor can keep up any torque, and is observed to keep up this."""


def drive_load_terms(device: Device) -> list[ObservationTerm]:
    """Return what the critics see of the drives' loads, which decide what a torque is charged."""
    return [ObservationTerm("drive_load", _loads, 1, [*device.motors, "battery"], dormant=True, seen_by="critic")]


def design_term(device: Device, variants: Sequence[Device]) -> ObservationTerm:
    """Return the term that tells which of the variants of a device each walker wears, by their scaled figures."""
    motors = list(device.motors)
    sustained_nm = DriveLoads(motors, variants, len(variants)).sustained_nm
    figures = [_figures(*pair, motors) for pair in zip(variants, sustained_nm, strict=True)]
    rows = np.array([list(of_variant.values()) for of_variant in figures])
    return ObservationTerm("design", lambda state: on_each_body(rows, state.count), 1, list(figures[0]))


def _loads(state: State) -> np.ndarray:
    assert state.drives
    return np.column_stack([state.drives.heat_load, state.drives.battery_load])


def _figures(variant: Device, sustained_nm: np.ndarray, motors: Sequence[str]) -> dict[str, float]:
    """Return a variant's figures by label, each scaled to about 1. Those of a motor that it lacks are 0."""
    figures = {"mass": variant.mass_kg / 3}
    for name, sustained in zip(motors, sustained_nm, strict=True):
        motor = variant.motors.get(name)
        figures[f"fitted_{name}"] = bool(motor)
        figures[f"sustained_{name}"] = min(sustained, motor.peak, STRONGEST_NM) / 6 if motor else 0
        figures[f"peak_{name}"] = motor.peak / 30 if motor else 0
        figures[f"friction_{name}"] = motor.friction if motor else 0
        figures[f"inertia_{name}"] = motor.reflected_inertia * 20 if motor else 0
    for name, spring in variant.fitted(variant.spring):
        for label, value in (("stiffness", 2 * spring.stiffness), ("preload", spring.stiffness * spring.rest / 10)):
            figures[f"{label}_{name}"] = figures.get(f"{label}_{name}", 0) + value
    return figures
