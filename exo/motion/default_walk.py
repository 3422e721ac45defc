"""The walk that is imitated when the user names no motion file.

It is stored as a table in the data folder. `python -m exo.motion.default_walk` rebuilds that table from MyoSuite's
sample gait cycle.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from exo.config.motion import LEG_ANGLES
from exo.errors import import_extra
from exo.files import asset_folder, write_file
from exo.motion.preparing.cycle import ANGLE_HARMONICS, CYCLE_FRAMES

DEFAULT_WALK = asset_folder("data") / "reference_walk.csv"
"""The path of the stored table."""
SOURCE_RATE_HZ = 200
"""The frame rate of MyoSuite's file. It has no times, and at this rate its stride agrees with its pelvis's velocity."""


def build_default_walk() -> pd.DataFrame:
    """Return a symmetric walk that starts at right heel strike: a column of seconds, and the angles in degrees."""
    package = Path(import_extra("myosuite", "myosuite").__path__[0])
    source = pd.read_csv(package / "envs/myo/assets/leg/sample_gait_cycle.csv")
    source = source.rename(columns=lambda name: name.removeprefix("osl_"))

    cycles = {"pelvis_list": _average_sides(source.pelvis_euler_roll, -source.pelvis_euler_roll)}
    for name in LEG_ANGLES:
        cycles[f"{name}_r"] = _average_sides(source[f"{name}_r"], source[f"{name}_l"])
        cycles[f"{name}_l"] = np.roll(cycles[f"{name}_r"], CYCLE_FRAMES // 2)
    # A stride and a quarter, so that it reads like any other recording of a walk.
    frames = np.arange(CYCLE_FRAMES * 5 // 4)
    time = frames / CYCLE_FRAMES * len(source) / SOURCE_RATE_HZ
    return pd.DataFrame({"time": time} | {name: cycle[frames % CYCLE_FRAMES] for name, cycle in cycles.items()})


def _average_sides(right: pd.Series, left: pd.Series) -> np.ndarray:
    """Return the smoothed mean, in degrees, of the left leg's cycle and the right's half a stride later."""
    right_spectrum, left_spectrum = np.fft.rfft([right, left])[:, : ANGLE_HARMONICS + 1] / len(right)
    half_stride_shift = (-1.0) ** np.arange(ANGLE_HARMONICS + 1)  # half a cycle negates the odd harmonics
    cycle = np.fft.irfft((right_spectrum * half_stride_shift + left_spectrum) / 2, CYCLE_FRAMES) * CYCLE_FRAMES
    return np.degrees(cycle)


if __name__ == "__main__":
    write_file(DEFAULT_WALK, build_default_walk().to_csv(index=False, float_format="%.5f"))
