"""`python -m exo.optimise`: tune a controller's parameters."""

import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import tyro

from exo.cli import command, given, parse
from exo.config import ExoConfig, SearchConfig
from exo.errors import ExoError
from exo.files import replacing


@dataclass(frozen=True)
class Arguments:
    """Tune a controller's parameters with CMA-ES, on a run's walker or a model's bundled one, which stays as it is.

    For example:

        python -m exo.optimise --model crippled_knee --controller spline --out spline.toml

        python -m exo.train --model crippled_knee --controller spline.toml

        python -m exo.optimise runs/mine --controller mine.py:KneeSpring --exo.reward metabolic --out mine.toml
    """

    out: Path
    """A new .toml file for the parameters."""
    run: tyro.conf.Positional[str | None] = None
    """A trained run's folder."""
    model: str | None = None
    """In place of a run: a preset's name or a model file."""
    controller: str = ""
    """spline, feedback, FILE.py:CLASS, or a .toml of parameters to start from. Unset, it is the run's own."""
    controller_parameters: tuple[str, ...] = ()
    """NAME=NUMBER changes to where the search starts, or a .toml of them."""
    f0: tuple[str, ...] = ()
    """NAME=FRACTION of strength, on top of the model's own."""
    terms: tuple[str, ...] = ()
    """Your own terms, each as FILE.py:NAME. Those of a run must be named again."""
    search: Annotated[SearchConfig, tyro.conf.arg(name="")] = field(default_factory=SearchConfig)
    exo: ExoConfig = field(default_factory=ExoConfig)


@command
def main(argv: list[str]) -> None:
    arguments = parse(Arguments, "optimise", argv)
    changes = {name: value for name, value in given(argv, arguments).items() if name not in ("model", "out")}
    out = arguments.out.expanduser()
    if out.suffix != ".toml" or out.exists():
        raise ExoError(f"out is {out}, but must be a .toml file that does not exist yet.")

    from exo.experiment.conditions import open_trained
    from exo.experiment.controllers.optimise import optimise
    from exo.user_code import is_code

    trained = open_trained(arguments.run, arguments.model, changes)
    with replacing(out) as scratch:
        scratch.touch()  # a place that cannot be written is refused before the search
        optimum = optimise(trained, arguments.search, print)
        optimum.parameters.save(scratch, f"For {trained.setup.model.name}: {optimum}")
    name = optimum.parameters.controller
    flags = [name, "--controller-parameters", str(out)] if is_code(name) else [str(out)]
    print(f"{optimum}\nTrain or evaluate with: --controller {shlex.join(flags)}")


if __name__ == "__main__":
    main()
