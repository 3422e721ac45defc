"""`python -m tools.checks`: publish what the studies limps, noise and baselines found, from their tables of checks."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import pandas as pd
import tyro

from exo.analysis import noise
from exo.analysis.comparison import NET
from exo.cli import command, parse
from exo.config import Config
from exo.errors import ExoError
from exo.files import asset_folder, write_file, write_json
from exo.setup.resolve import resolve
from exo.studies.checks import with_short_units
from exo.studies.file import load_study
from exo.studies.results import write_csv

DATA = asset_folder("data")


@dataclass(frozen=True)
class Arguments:
    """Copy a finished study's results into data/. Run `python -m exo.study NAME` first."""

    name: tyro.conf.Positional[Literal["limps", "noise", "baselines"]]
    studies: Path = Path("runs/studies")
    """The folder that the study was run in."""
    data: Path = DATA
    """The folder whose results/ and controllers/ are written."""


def publish_limps(checks: pd.DataFrame, arguments: Arguments) -> None:
    """Write limps.csv, with a row for each preset, seed and sign."""
    names = {"part": "preset", "seed": "seed", "check": "sign", "level_unit": "unit", "level": "walker"}
    names |= {"control_level": "control", "target": "target", "met": "met"}
    changes = "a change in " + checks.unit + " that is " + checks.target
    table = with_short_units(checks).assign(target=checks.target.where(checks.control.isna(), changes))
    write_csv(arguments.data / "results" / "limps.csv", table[list(names)].rename(columns=names))


def publish_noise(checks: pd.DataFrame, arguments: Arguments) -> None:
    """Write each body's figures by model and seed, which the verdict of a single training reads."""
    if checks.value.isna().any():
        raise ExoError("A training fell in over half of its episodes, so it has no energy. Leave its model out.")
    for body, of_body in checks.groupby("part"):
        healthy = resolve(Config(recipe=load_study("noise").parts[body].settings["recipe"], body=body))
        models: dict[str, Any] = {}
        for model, rows in of_body.groupby("case", sort=False):
            by_seed = rows.pivot(index="seed", columns="measure", values="value")
            models[model] = {"seed": by_seed.index.tolist(), "samples": int(rows.samples.iloc[0])}
            models[model] |= {NET: by_seed["net power"].tolist(), "effort": by_seed.effort.tolist()}
            models[model]["upright"] = (by_seed.upright / 100).tolist()
        head = {"format": noise.FORMAT, "body": healthy.model.body.digest, "energy_model": healthy.config.walker.energy}
        write_json(arguments.data / "results" / noise.PATHS[body].name, head | {"models": models})


def publish_baselines(checks: pd.DataFrame, arguments: Arguments) -> None:
    """Write baselines.csv, with a row a controller, and make the tuned parameters the controllers' defaults."""
    names = {"net power": f"{NET}.percent", "effort": "effort.percent", "RMS torque": "rms_torque_nm"}
    table = checks.pivot_table("value", "case", "measure", sort=False).rename(columns=names)
    table["upright"] /= 100
    write_csv(arguments.data / "results" / "baselines.csv", table.rename_axis("controller").reset_index())
    for case in load_study("baselines").cases:
        if case.tuning:
            tuned = arguments.studies / f"baselines_{case.name}_tuned.toml"
            write_file(arguments.data / "controllers" / f"{case.name}.toml", tuned.read_bytes())


@command
def main(argv: list[str]) -> None:
    """Run the command."""
    arguments = parse(Arguments, "tools.checks", argv)
    publish = {"limps": publish_limps, "noise": publish_noise, "baselines": publish_baselines}[arguments.name]
    publish(pd.read_csv(arguments.studies / f"{arguments.name}_checks.csv"), arguments)


if __name__ == "__main__":
    main()
