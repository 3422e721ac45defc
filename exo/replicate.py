"""`python -m exo.replicate`: repeat published experiments on people, and score the predictions."""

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
    seeds: int = 1
    """Trainings of each condition. The simulation's spread is over these."""
    samples: int | None = None
    """Of practice at each condition, in place of the experiments'."""
    episodes: int | None = None
    """Of each evaluation, in place of 16."""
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
    arguments = parse(Arguments, "replicate", argv)
    given = {name: getattr(arguments, name) for name in ("seeds", "samples", "threads", "workers", "ray_address")}
    machine, out = MachineConfig(**given), arguments.out.expanduser()

    from exo.studies.folder import check_usable
    from exo.studies.replication.design import design
    from exo.studies.replication.file import load_experiments
    from exo.studies.replication.running import replicate
    from exo.studies.workshop import work_left
    from exo.viz.report.scorecard import scorecard_text

    experiments = load_experiments(arguments.names)
    check_usable(out)
    flags = {"samples": arguments.samples, "evaluation.episodes": arguments.episodes}
    changes = {name: value for name, value in flags.items() if value is not None}
    trials = design(experiments, arguments.seeds, changes, arguments.controller)
    for name, experiment in experiments.items():
        print(f"{name} ({experiment.role}): {experiment.paper}")
    print(work_left(list(trials.values()), out), flush=True)
    if not arguments.plan:
        try:
            card, checks = replicate(experiments, trials, out, machine, lambda line: print(line, flush=True))
        except KeyboardInterrupt:
            raise KeyboardInterrupt("Stopped. The same command goes on from the last checkpoints.") from None
        print(f"\n{scorecard_text(card, checks)}\n\nReport: {out / 'report.html'}\nTable: {out / 'scorecard.csv'}")


if __name__ == "__main__":
    main()
