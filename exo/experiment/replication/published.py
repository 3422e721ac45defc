"""`python -m exo.experiment.replication.published` makes the scorecard that the docs show. Run it again to resume."""

from dataclasses import dataclass
from pathlib import Path

from exo.cli import command, parse
from exo.config import Config
from exo.experiment.replication.design import design
from exo.experiment.replication.file import load_experiments
from exo.experiment.replication.running import replicate
from exo.files import asset_folder, write_file

SEEDS = 3
"""Of an experiment with a result in the fixed set. The others have one."""


@dataclass(frozen=True)
class Arguments:
    """Repeat every shipped experiment. The tables go to data/results/, and the figure stays in the folder."""

    work: str = "runs/replication"
    threads: int = 0


@command
def main(argv: list[str]) -> None:
    arguments, experiments = parse(Arguments, "experiment.replication.published", argv), load_experiments(())
    trials = {
        trial: job
        for trial, job in design(experiments, SEEDS, {}).items()
        if trial.seed == 0 or any(result.fixed for result in experiments[trial.experiment].results)
    }
    replicate(experiments, trials, work := Path(arguments.work), Config(threads=arguments.threads))
    for made, kept in {"scorecard.csv": "scorecard.csv", "checks.csv": "scorecard_checks.csv"}.items():
        write_file(asset_folder("data") / "results" / kept, (work / made).read_bytes())


if __name__ == "__main__":
    main()
