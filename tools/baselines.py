"""`python -m tools.baselines`: tune the built-in controllers, and judge them beside the learned agent.

Each is fitted to the teacher that the learned agent starts with. A walker practises with it, CMA-ES searches with that
walker, and then a new one trains with the result. The tuning has as many samples as the learned agent has in all, and
the last walker as many again. The parameters become the controllers' defaults.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from exo.analysis.summary import summarise
from exo.cli import command, parse
from exo.config import Config, SearchConfig
from exo.config.recipes import DEFAULT_RECIPE, load_recipe
from exo.config.settings import dotted
from exo.device.controllers.parameters import ControllerParameters
from exo.errors import ExoError
from exo.evaluation.run import record
from exo.evaluation.trained import Trained, open_trained
from exo.files import asset_folder, write_file
from exo.recording.layout import Layout
from exo.recording.lock import claimed
from exo.recording.plan import Budget, Plan
from exo.recording.run import Run
from exo.setup.policies import Policies, bundled_walker
from exo.setup.resolve import resolve
from exo.setup.setup import Setup
from exo.studies.optimising.optimise import optimise
from exo.studies.optimising.teacher_fit import taught
from exo.training.run import lay_out
from exo.training.supervisor import Job, train_stages

MODEL, BASELINES = "crippled_knee", ("spline", "feedback")
PRACTICE_SHARE = 0.4
"""Of the tuning budget, for the walker to get used to the taught controller before CMA-ES searches with it."""


@dataclass(frozen=True)
class Arguments:
    """Tune both baselines on crippled_knee, train a walker with each, and write their results and parameters.

    Run it again to go on from where it stopped.

    For example:

        python -m tools.baselines
    """

    samples: int = load_recipe(DEFAULT_RECIPE).settings["budget.condition"]
    """For tuning each baseline. Its walker then trains for as long as the learned agent's did."""
    work: Path = Path("runs/baselines")
    """Holds the checkpoints and recordings."""
    out: Path | None = None
    """Where results/baselines.csv and controllers/ are replaced. Unset, it is exo's own data folder."""


def tuned(config: Config, samples: int, folder: Path) -> ControllerParameters:
    """Fit it to the teacher, let a walker practise with it, and search with that walker in the loop."""
    setup, path = resolve(config), folder / "tuned.toml"
    first, spent = taught(setup, bundled_walker(everyday=True))
    fitted = replace(config, controller_parameters=first.pairs)
    practice = adapted(fitted, int(samples * PRACTICE_SHARE), folder / "practice")
    if not path.is_file():
        spent += Plan.load(folder / "practice").samples
        optimum = optimise(practice, SearchConfig(samples=samples - spent, seed=config.seed), print)
        spent += optimum.samples
        origin = f"Tuned on {config.model} by python -m tools.baselines, in {spent:,} samples."
        optimum.parameters.save(path, f"{origin} After teaching and practice, {optimum}")
    return ControllerParameters.load(path)


def adapted(config: Config, samples: int, folder: Path) -> Trained:
    """The assisted condition of a run, trained as `exo.train` would, from the bundled healthy walker."""
    setup, size = resolve(config), config.ppo.bodies * config.ppo.horizon
    plan = Plan({"assisted": Budget(samples // size, samples // size)}, size)
    healthy, paths = bundled_walker(setup.model.body.everyday), Layout(folder)
    if not paths.config.is_file():
        lay_out(folder, setup, plan, healthy)
    elif Plan.load(folder) != plan or Policies.load(paths.best("healthy")).digest != healthy.digest:
        raise ExoError(f"{folder} was begun with another budget or healthy walker. Choose another --work.")
    for progress in train_stages([Job(folder, "assisted")], config, config.cores):
        if "selection_reward" in progress.row:
            print(f"{folder}: reward {progress.row['selection_reward']:.4f} at {progress.row['samples']:,} samples")
    return Trained(Setup.load(folder), {"assisted": Policies.load(paths.best("assisted"))})


def summary_of(trained: Trained, unassisted: Path, folder: Path) -> dict[str, Any]:
    """The summary of the default evaluation, against the recording of the unassisted walker."""
    write_file(Layout(folder).recording("unassisted"), unassisted.read_bytes())
    record(trained, "assisted", Layout(folder).recording("assisted"))
    return summarise(Run(folder))


def results(summaries: dict[str, dict[str, Any]]) -> pd.DataFrame:
    """A row a controller. `effort.percent_low` and the like are paired differences from unassisted, over episodes."""
    rows = [{"controller": "unassisted"} | summaries["learned"]["conditions"]["unassisted"]]
    for name, summary in summaries.items():
        row = {"controller": name} | summary["conditions"]["assisted"] | {"helped": summary["helped"]}
        row |= row.pop("device")
        differences = dotted(summary["comparison"]["assisted_vs_unassisted"])
        rows.append(row | {key: value for key, value in differences.items() if value is not None and key not in row})
    return pd.DataFrame(rows)


@command
def main(argv: list[str]) -> None:
    arguments = parse(Arguments, "tools.baselines", argv)
    work, out, bundled = arguments.work, arguments.out or asset_folder("data"), open_trained(None, MODEL)
    if arguments.samples < 200_000:
        raise ExoError(f"samples is {arguments.samples}, but must be at least 200000.")
    budget = bundled.policies["assisted"].samples - bundled.policies["healthy"].samples
    with claimed(work):
        record(bundled, "unassisted", unassisted := work / "unassisted.parquet")
        summaries, tunings = {"learned": summary_of(bundled, unassisted, work / "learned")}, {}
        for name in BASELINES:
            config = Config(model=MODEL, controller=name, threads=1)
            tunings[name] = tuned(config, arguments.samples, work / name)
            trained = adapted(replace(config, controller_parameters=tunings[name].pairs), budget, work / name / "arm")
            summaries[name] = summary_of(trained, unassisted, work / name / "arm")
            print(f"{name}: {summaries[name]['verdict']}")
        for name in BASELINES:
            write_file(out / "controllers" / f"{name}.toml", (work / name / "tuned.toml").read_bytes())
        write_file(out / "results" / "baselines.csv", results(summaries).to_csv(index=False, float_format="%.7g"))


if __name__ == "__main__":
    main()
