"""`python -m exo.play`: watch a walker, live or as a video."""

from dataclasses import dataclass, field

from exo.cli import TrainedArguments, Unprefixed, command, given, parse
from exo.config import PlayConfig, WalkerConfig
from exo.config.layers import defaults_to_show


@dataclass(frozen=True)
class Arguments(TrainedArguments):
    """Watch a run, or a model with its bundled policies. It needs no display, and by default writes MODEL.mp4.

    For example:

        python -m exo.play --model crippled_knee --live

        python -m exo.play runs/crippled_knee --condition unassisted assisted --video knee.mp4

        python -m exo.play --model benjasim --f0 dorsiflexors_l=0 --seconds 3 --speed 0.5 --video foot_drop.gif
    """

    play: Unprefixed[PlayConfig] = field(default_factory=PlayConfig)
    walker: WalkerConfig = field(default_factory=lambda: defaults_to_show().walker)


@command
def main(argv: list[str]) -> None:
    """Show the walker as the command line asks, and then print whether each condition stayed upright."""
    arguments = parse(Arguments, "play", argv)
    # This loads MuJoCo, which --help and a mistyped flag should not wait for.
    from exo.evaluation.play.session import play_run

    played = play_run(arguments.run, **given(argv, arguments), **given(argv, arguments.play))
    for condition, falls in played.falls.items():
        if falls:
            times = ", ".join(f"{time:.1f}" for time in falls)
            print(f"{condition}: fell at {times} s")
        else:
            print(f"{condition}: upright for {played.seconds:.1f} s")
    if played.video:
        print(f"Video: {played.video}")


if __name__ == "__main__":
    main()
