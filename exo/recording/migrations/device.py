"""The device of a run from before there were device files. Such a run keeps only its `--exo.*` flags."""

from typing import Any

DEVICE_OF_FORMAT_1: dict[str, Any] = {
    "description": "Ideal motors at both hips and knees",
    "mass": {"pelvis": 1.0},
    "motor": [
        {"joint": "hip", "torque": [-40, 40], "mass": 1.25},
        {"joint": "knee", "torque": [-40, 40], "mass": 1.25},
    ],
    "sensors": {"imus": ["pelvis"]},
}
"""The tables that those flags changed. They stay as they are here, whatever becomes of the default device's file."""
