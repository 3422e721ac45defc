"""The command `python -m exo.exam`, which says what a patient's exam becomes in the body."""

from dataclasses import dataclass

import tyro

from exo.cli import command, parse
from exo.config import parse_pairs
from exo.config.tables import parse_changes


@dataclass(frozen=True)
class Arguments:
    """Read a patient's file, and print what each finding becomes. Nothing is trained or written.

    For example:

        python -m exo.exam stroke

        python -m exo.exam patient.toml --model-changes grade.dorsiflexors_l=3+
    """

    model: tyro.conf.Positional[str]
    """A preset's name, or a .toml file: see docs/patients.md."""
    model_changes: tuple[str, ...] = ()
    """KEY=VALUE changes to any key of that file."""
    f0: tuple[str, ...] = ()
    """NAME=FRACTION of strength, on top of the model's, as for train."""


@command
def main(argv: list[str]) -> None:
    """Print the model that the arguments name, in words."""
    arguments = parse(Arguments, "exam", argv)
    # The imports are here so that --help answers at once.
    from exo.setup.models import load_model
    from exo.viz.exam import exam_lines

    model = load_model(arguments.model, changes=parse_changes("model_changes", arguments.model_changes))
    print(*exam_lines(model.weakened(parse_pairs("f0", arguments.f0))), sep="\n")


if __name__ == "__main__":
    main()
