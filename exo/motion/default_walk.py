"""The default reference. `python -m exo.motion.default_walk` rebuilds it from MyoSuite's sample gait cycle."""

from pathlib import Path

import numpy as np
import pandas as pd

from exo.config.motion import LEG_ANGLES
from exo.errors import import_extra
from exo.files import asset_folder, write_file
from exo.motion.preparing.cycle import ANGLE_HARMONICS, FRAMES

DEFAULT_WALK = asset_folder("data") / "reference_walk.csv"
SOURCE_RATE_HZ = 200  # the file has no times; at this rate its stride agrees with its pelvis velocity


def build_default_walk() -> pd.DataFrame:
    """Both legs averaged into one cycle from right heel strike, in degrees."""
    package = Path(import_extra("myosuite", "myosuite").__path__[0])
    table = pd.read_csv(package / "envs/myo/assets/leg/sample_gait_cycle.csv")
    table = table.rename(columns=lambda name: name.removeprefix("osl_"))
    half_stride_on = (-1.0) ** np.arange(ANGLE_HARMONICS + 1)

    def average(right: pd.Series, left: pd.Series) -> np.ndarray:
        spectra = np.fft.rfft([right, left])[:, : ANGLE_HARMONICS + 1] / len(table)
        cycle = np.fft.irfft((spectra[0] * half_stride_on + spectra[1]) / 2, FRAMES) * FRAMES
        return np.degrees(cycle)

    columns = {"pelvis_list": average(table.pelvis_euler_roll, -table.pelvis_euler_roll)}
    for name in LEG_ANGLES:
        columns[f"{name}_r"] = average(table[f"{name}_r"], table[f"{name}_l"])
        columns[f"{name}_l"] = np.roll(columns[f"{name}_r"], FRAMES // 2)
    # A quarter of a stride more than one, so that it reads like any other recording of a walk.
    frames = np.arange(FRAMES * 5 // 4)
    time = frames / FRAMES * len(table) / SOURCE_RATE_HZ
    return pd.DataFrame({"time": time} | {name: values[frames % FRAMES] for name, values in columns.items()})


if __name__ == "__main__":
    write_file(DEFAULT_WALK, build_default_walk().to_csv(index=False, float_format="%.5f"))
