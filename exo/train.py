"""`python -m exo.train`: the main job."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from exo.cli import Unprefixed, command, given, parse
from exo.config import LIVE_PORT, Config
from exo.config.layers import defaults_to_show
from exo.config.settings import changed
from exo.errors import ExoError

WITH_RESUME = {"samples", "seeds", "controller", "terms", "learners", "ray_address", "threads"}
"""The settings that can be given with --resume."""


@dataclass(frozen=True)
class Arguments:
    """Train a walker and its exoskeleton, evaluate them against fair controls, and say whether the device helped.

    The settings are the recipe's, under the model file's, under those of --config, under the flags.

    For example:

        python -m exo.train --model crippled_knee

        python -m exo.train --model crippled_knee --seeds 5

        python -m exo.train --model benjasim --from-scratch

        python -m exo.train --f0 plantarflexors_l=0.3 --exo.joints knee ankle --exo.max-torque 20

        python -m exo.train --model weak_ankle --exo.device ankle_cable --controller profile

        python -m exo.train --resume runs/crippled_knee --samples 3e6
    """

    settings: Unprefixed[Config] = field(default_factory=defaults_to_show)
    config: str = ""
    """A TOML file of settings. A run's config.toml means that run's own copies of its recipe, model, device, motion and
    first walker. Flags go on top: a NAME=VALUE entry joins the file's list, and any other flag replaces its value."""
    resume: str = ""
    """Go on with this run from its last checkpoints. A larger --samples trains further, and --seeds adds seeds."""
    live: bool = False
    """Serve a page on this machine that shows the training as it goes."""
    port: int = LIVE_PORT
    """The port of the live page. If it is busy, another is taken."""


@command
def main(argv: list[str]) -> None:
    """Train a new run, or go on with one, and print its summary."""
    arguments = parse(Arguments, "train", argv)
    flags = given(argv, arguments.settings)
    if arguments.resume and (arguments.config or flags.keys() - WITH_RESUME):
        raise ExoError(
            "--resume keeps a run's own settings. Only --samples, --seeds, --live, --threads, --learners, "
            "--ray-address, and its own --controller and --terms can go with it."
        )

    # These load MuJoCo, which --help and a mistyped flag do not need.
    from exo.training.config_file import inputs_from_file
    from exo.training.progress import Watcher
    from exo.training.progress_bar import ProgressBar
    from exo.training.run import resume_run, train_from, train_run
    from exo.viz.terminal import summary_table

    watchers: list[Watcher] = [ProgressBar()]
    if arguments.live:
        from exo.training.live_page import LivePage

        watchers.insert(0, LivePage(arguments.port))
    if arguments.resume:
        run = resume_run(arguments.resume, watchers=watchers, **flags)
    elif arguments.config:
        run = train_from(partial(inputs_from_file, Path(arguments.config).expanduser(), flags), watchers)
    else:
        run = train_run(changed(Config(), flags), watchers)
    print(f"Report: {run.paths.report}\n\n{summary_table(run.summary)}")


if __name__ == "__main__":
    main()
