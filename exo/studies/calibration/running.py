"""Run the checks that were asked for, and keep their table."""

from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from exo.errors import ExoError, check_range, unknown
from exo.evaluation.validation.trial import read_trial
from exo.files import read_json, write_file, write_json
from exo.recording.lock import new_folder
from exo.studies.calibration import checks
from exo.studies.calibration.trials import Trials

PARTS = {part.__name__: part for part in (checks.balance, checks.speeds, checks.slopes, checks.loads, checks.gait)}
MARKER, FORMAT = "calibration.json", 1


def calibrate(
    out: Path, parts: tuple[str, ...], angles: Path | None, trial: Path | None, **settings: Any
) -> pd.DataFrame:
    """A row a `Check`, with whether it is `met`. `settings` are those of `Trials`."""
    if strangers := [name for name in parts if name not in PARTS]:
        raise unknown("part", strangers[0], PARTS)
    if not (parts or angles or trial):
        raise ExoError(f"There is nothing to measure. Give --parts from {', '.join(PARTS)}, or --angles or --trial.")
    check_range("practice", settings["practice"], 4096, 10**9)
    check_range("episodes", settings["episodes"], 1, 10_000)
    trials = Trials(work=out.expanduser(), **settings)
    found = [PARTS[name](trials) for name in dict.fromkeys(parts)]
    found += [checks.angles(trials, checks.read_curves(angles.expanduser()))] if angles else []
    found += [checks.emg(trials, trial)] if trial and read_trial(trial) else []
    _claim(trials)
    table = pd.DataFrame(chain(*found))
    table = table.assign(met=table.walker.between(table.low, table.high)).replace([np.inf, -np.inf], np.nan)
    write_file(trials.work / "calibration.csv", table.to_csv(index=False, float_format="%.4g"))
    return table


def _claim(trials: Trials) -> None:
    """The folder's runs are used again, so it serves one walker and one set of settings."""
    own = {"format": FORMAT, "walker": trials.digest, "practice": trials.practice}
    own |= {"episodes": trials.episodes, "seed": trials.seed}
    if not (marker := trials.work / MARKER).is_file():
        write_json(new_folder(trials.work, "") / MARKER, own)
    elif read_json(marker, FORMAT) != own:
        raise ExoError(f"{trials.work} holds the calibration of another walker, or other settings. Give another --out.")
