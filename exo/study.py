"""`python -m exo.study`: a grid of settings over seeds."""

from dataclasses import dataclass, replace
from pathlib import Path

import tyro

from exo.cli import command, parse
from exo.config import MachineConfig
from exo.errors import ExoError


@dataclass(frozen=True)
class Arguments:
    """Run a study's cases over seeds, and write a table, a figure and a page. Run it again to go on where it stopped.

    For example:

        python -m exo.study sensitivity

        python -m exo.study frequency --plan

        python -m exo.study my_study.toml --seeds 5 --workers 8
    """

    name: tyro.conf.Positional[str]
    """rewards, exo_rewards, frequency, learning, severity, device, sensitivity, generalisation, quick_answers,
    made_to_measure, some_motors, choice, compensations, general_device, or a .toml file."""
    seeds: int | None = None
    """Training seeds, in place of the study's."""
    samples: int | None = None
    """The budget of each walker, in place of the study's."""
    episodes: int | None = None
    """Of each evaluation, in place of the study's."""
    out: Path = Path("runs/studies")
    """Studies in one folder share the walkers that they have in common."""
    plan: bool = False
    """Print what it would take, and stop."""
    controller: str = ""
    """The FILE.py:CLASS that the study names. Code that a file alone names is never run."""
    terms: tuple[str, ...] = ()
    """Likewise each FILE.py:NAME among the study's terms. One that no case names is added to them all."""
    threads: int = 0
    """Cores to use; 0 is all of them up to 8, or one a walker with --workers."""
    workers: int = 0
    """Train this many walkers at once, with Ray."""
    ray_address: str = ""
    """HOST:PORT of a Ray cluster, or auto. Every node must see --out at the same path."""


@command
def main(argv: list[str]) -> None:
    arguments = parse(Arguments, "study", argv)
    machine = MachineConfig(threads=arguments.threads, workers=arguments.workers, ray_address=arguments.ray_address)

    from exo.studies.design import Design
    from exo.studies.file import load_study
    from exo.studies.folder import defaults_of
    from exo.studies.running import run_study
    from exo.viz.report.study import estimates_text

    study, out = load_study(arguments.name), arguments.out.expanduser()
    if not study.config.retrain and (arguments.seeds is not None or arguments.samples is not None):
        raise ExoError(f"{study.name} trains nothing, so it takes neither --seeds nor --samples. It takes --episodes.")
    flags = {"samples": arguments.samples, "evaluation.episodes": arguments.episodes}
    study = replace(study, settings=study.settings | {name: flag for name, flag in flags.items() if flag is not None})
    if arguments.seeds is not None:
        study = replace(study, config=replace(study.config, seeds=arguments.seeds))
    design = Design.of(study, arguments.controller, arguments.terms, defaults_of(out))
    print(design.describe(out), flush=True)
    if not arguments.plan:
        try:
            table = run_study(design, out, machine, lambda line: print(line, flush=True))
        except KeyboardInterrupt:
            raise KeyboardInterrupt("Stopped. The same command goes on from the last checkpoints.") from None
        estimates = f"{estimates_text(table)}\n{design.lack_of_practice}".rstrip()
        print(f"\n{estimates}\n\nPage: {out / study.name}.html\nTable: {out / study.name}.csv")


if __name__ == "__main__":
    main()
