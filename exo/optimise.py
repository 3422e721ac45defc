"""The command `python -m exo.optimise`, which tunes a controller's parameters."""

import shlex
from dataclasses import dataclass, field
from pathlib import Path

from exo.cli import TrainedArguments, Unprefixed, command, given, parse
from exo.config import SearchConfig
from exo.errors import ExoError
from exo.files import check_free, replacing

NOT_SETTINGS = ("model", "out", "overwrite")
"""The flags of `Arguments` that are not changes to the trained walker's settings."""


@dataclass(frozen=True)
class Arguments(TrainedArguments):
    """Tune a controller with CMA-ES, on a run's walker or a model's bundled one, which stays as it is.

    For example:

        python -m exo.optimise --model crippled_knee --controller spline --out spline.toml

        python -m exo.train --model crippled_knee --controller spline.toml

        python -m exo.optimise runs/mine --controller mine.py:KneeSpring --exo.reward metabolic --out knee_spring.toml
    """

    out: Path
    """A new .toml file for the controller's parameters."""
    search: Unprefixed[SearchConfig] = field(default_factory=SearchConfig)
    overwrite: bool = False
    """Replace --out if it exists."""


@command
def main(argv: list[str]) -> None:
    """Run the search, write what it found, and print the flags that use that file."""
    arguments = parse(Arguments, "optimise", argv)
    changes = {name: value for name, value in given(argv, arguments).items() if name not in NOT_SETTINGS}
    out = arguments.out.expanduser()
    if out.suffix != ".toml":
        raise ExoError(f"out is {out}, but must be a .toml file.")
    check_free([out], arguments.overwrite)

    # These are slow to import, so `--help` and a refusal come first.
    from exo.evaluation.trained import open_trained
    from exo.studies.optimising.optimise import optimise
    from exo.user_code import is_code

    trained = open_trained(arguments.run, arguments.model, changes)
    with replacing(out) as unfinished_out:
        unfinished_out.touch()  # a place that cannot be written is refused before the search
        optimum = optimise(trained, arguments.search, print)
        optimum.parameters.save(unfinished_out, f"For {trained.setup.model.name}: {optimum}")
    controller = optimum.parameters.controller
    flags = ["--controller", str(out)]
    if is_code(controller):  # a user's code runs only if the command line names it
        flags = ["--controller", controller, "--controller-parameters", str(out)]
    print(f"{optimum}\nTrain or evaluate with: {shlex.join(flags)}")


if __name__ == "__main__":
    main()
