"""`python -m exo.play`: watch a walker, live or as a video."""

from dataclasses import dataclass, field
from typing import Annotated

import tyro

from exo.cli import command, given, parse
from exo.config import ExoConfig, PlayConfig, WalkerConfig


@dataclass(frozen=True)
class Arguments:
    """Watch a run, or a model with its bundled policies. It needs no display, and by default writes MODEL.mp4.

    For example:

        python -m exo.play --model crippled_knee --live

        python -m exo.play runs/crippled_knee --condition unassisted assisted --video knee.mp4

        python -m exo.play --model benjasim --f0 dorsiflexors_l=0 --seconds 3 --speed 0.5 --video foot_drop.gif
    """

    run: tyro.conf.Positional[str | None] = None
    """A trained run's folder."""
    model: str | None = None
    """In place of a run: a preset's name or a model file."""
    f0: tuple[str, ...] = ()
    """NAME=FRACTION of strength, on top of the model's own."""
    controller: str = "learned"
    """What commands the device in the assisted condition, as in exo.evaluate."""
    controller_parameters: tuple[str, ...] = ()
    """NAME=NUMBER changes to the controller's parameters, or a .toml of them."""
    walker_policy: str = ""
    """A walker that was trained elsewhere, on exo/Walker-v0: an .onnx file, or a function as FILE.py:NAME."""
    terms: tuple[str, ...] = ()
    """Your own terms, each as FILE.py:NAME. Those of a run must be named again."""
    play: Annotated[PlayConfig, tyro.conf.arg(name="")] = field(default_factory=PlayConfig)
    exo: ExoConfig = field(default_factory=ExoConfig)
    walker: WalkerConfig = field(default_factory=WalkerConfig)


@command
def main(argv: list[str]) -> None:
    arguments = parse(Arguments, "play", argv)
    changes = {name: value for name, value in given(argv, arguments).items() if name != "model"}

    from exo.experiment.conditions import open_trained
    from exo.experiment.play.session import play

    played = play(
        open_trained(arguments.run, arguments.model, changes), arguments.play, lambda text: print(text, flush=True)
    )
    for condition, falls in played.falls.items():
        times = ", ".join(f"{time:.1f}" for time in falls)
        print(f"{condition}: fell at {times} s" if falls else f"{condition}: upright for {played.seconds:.1f} s")
    if played.video:
        print(f"Video: {played.video}")


if __name__ == "__main__":
    main()
