"""`python -m exo.study`: run a file of cases and targets over training seeds."""

from dataclasses import dataclass
from pathlib import Path

import tyro

from exo.cli import command, parse
from exo.config import MachineConfig
from exo.errors import ExoError


@dataclass(frozen=True)
class Arguments:
    """Run a study's cases over seeds, and write its estimates, its page and its checks. Run it again to go on.

    For example:

        python -m exo.study sensitivity

        python -m exo.study frequency --plan

        python -m exo.study my_study.toml --seeds 5 --workers 8
    """

    name: tyro.conf.Positional[str]
    """rewards, exo_rewards, frequency, learning, severity, device, sensitivity, generalisation, quick_answers,
    made_to_measure, some_motors, choice, orthoses, compensations, general_device, calibration, limps, noise,
    baselines, or a .toml file."""
    parts: tuple[str, ...] = ()
    """Only these of the study's parts, if it has any."""
    measured: tuple[str, ...] = ()
    """NAME=PATH of people's measured gait: angles, trial or child. A part that needs one is left out without it."""
    model: str | None = None
    """A preset's name or a patient's file, in place of the study's. A case that names its own keeps that."""
    reference: str | None = None
    """Likewise a motion's file, such as that patient's measured gait."""
    seeds: int | None = None
    """Training seeds, in place of the study's."""
    samples: int | None = None
    """The budget of each walker, in place of the study's."""
    episodes: int | None = None
    """The episodes of each evaluation, in place of the study's."""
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
    """Run the command."""
    arguments = parse(Arguments, "study", argv)
    machine = MachineConfig(threads=arguments.threads, workers=arguments.workers, ray_address=arguments.ray_address)
    paths = {}
    for entry in arguments.measured:
        name, _, path = entry.partition("=")
        if not path:
            raise ExoError(f"measured has {entry!r}, but each must be NAME=PATH.")
        paths[name] = Path(path)

    from exo.studies.design import Design
    from exo.studies.file import load_study
    from exo.studies.folder import StudyFolder
    from exo.studies.measured_gait import read_measured
    from exo.studies.running import run_study

    measured = read_measured(paths)
    study = load_study(arguments.name).only(arguments.parts, measured)
    settings = {"evaluation.episodes": arguments.episodes, "model": arguments.model, "reference": arguments.reference}
    study = study.with_flags(arguments.seeds, arguments.samples, settings)
    folder = StudyFolder.open(arguments.out)
    design = Design.of(study, arguments.controller, arguments.terms, folder.defaults, measured)
    run_study(design, folder, machine, arguments.plan)


if __name__ == "__main__":
    main()
