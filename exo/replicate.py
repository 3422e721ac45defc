"""`python -m exo.replicate`: repeat published experiments on people, and score how near the simulation comes."""

from dataclasses import dataclass
from pathlib import Path

import tyro

from exo.cli import command, parse
from exo.config import MachineConfig


@dataclass(frozen=True)
class Arguments:
    """Repeat experiments on people in simulation, and write scorecard.csv and a report. Run it again to go on.

    For example:

        python -m exo.replicate --out runs/replication

        python -m exo.replicate collins2015 franks2021 --seeds 3 --out runs/replication

        python -m exo.replicate my_lab.toml --out runs/my_lab
    """

    names: tyro.conf.Positional[tuple[str, ...]] = ()
    """Shipped experiments, which --plan lists, or .toml files of your own. Unset, it is all that are shipped."""
    out: Path = Path("runs/replication")
    """A new folder, or one to go on in."""
    seeds: int | None = None
    """The trainings of each case, in place of 1. The simulation's standard deviation is over these."""
    samples: int | None = None
    """The samples of practice at each case, in place of the experiments'."""
    episodes: int | None = None
    """The episodes of each evaluation, in place of the experiments', which is usually 16."""
    plan: bool = False
    """Print what it would take, and stop."""
    controller: str = ""
    """The FILE.py:CLASS that an experiment names. Code that a file alone names is never run."""
    threads: int = 0
    """Cores to use; 0 is all of them up to 8, or one a walker with --workers."""
    workers: int = 0
    """Train this many walkers at once, with Ray."""
    ray_address: str = ""
    """HOST:PORT of a Ray cluster, or auto. Every node must see --out at the same path."""


@command
def main(argv: list[str]) -> None:
    """Run the command."""
    arguments = parse(Arguments, "replicate", argv)
    machine = MachineConfig(threads=arguments.threads, workers=arguments.workers, ray_address=arguments.ray_address)

    from exo.studies.design import Design
    from exo.studies.file import load_experiments
    from exo.studies.folder import StudyFolder
    from exo.studies.running import run_study
    from exo.studies.scorecard import write_replication

    study = load_experiments(arguments.names)
    study = study.only(list(study.parts), measured=())
    study = study.with_flags(arguments.seeds, arguments.samples, {"evaluation.episodes": arguments.episodes})
    folder = StudyFolder.open(arguments.out)
    run_study(Design.of(study, arguments.controller), folder, machine, arguments.plan, write_replication)


if __name__ == "__main__":
    main()
