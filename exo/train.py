"""`python -m exo.train`: the main job."""

import argparse
import warnings
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from exo.cli import Unprefixed, command, given, parse
from exo.config import LIVE_PORT, Config
from exo.config.settings import from_toml
from exo.errors import ExoError
from exo.recording.layout import Layout
from exo.recording.manifest import check_inputs

WITH_RESUME = {"samples", "seeds", "controller", "terms", "learners", "workers", "ray_address", "threads"}


@dataclass(frozen=True)
class Arguments:
    """Train a walker and its exoskeleton, evaluate them against fair controls, and say whether the device helped.

    For example:

        python -m exo.train --model crippled_knee

        python -m exo.train --model crippled_knee --seeds 5

        python -m exo.train --model benjasim --from-scratch

        python -m exo.train --f0 plantarflexors_l=0.3 --exo.joints knee ankle --exo.max-torque 20

        python -m exo.train --model weak_ankle --exo.device ankle_cable --controller profile

        python -m exo.train --resume runs/crippled_knee --samples 3e6
    """

    settings: Unprefixed[Config] = field(default_factory=Config)
    config: str = ""
    """A TOML file of settings. A run's config.toml means that run's own copies of its model, device, motion and
    first walker. Flags go on top: a NAME=VALUE entry joins the file's list, and any other flag replaces its value."""
    resume: str = ""
    """Go on with this run from its last checkpoints. A larger --samples trains further, and --seeds adds seeds."""
    live: bool = False
    """Serve a page on this machine that shows the training as it goes."""
    port: int = LIVE_PORT
    """The live page's. If it is busy, another is taken."""


@command
def main(argv: list[str]) -> None:
    early = argparse.ArgumentParser(add_help=False, allow_abbrev=False)  # the file gives the other flags their defaults
    early.add_argument("--config", nargs="?")
    file = early.parse_known_args(argv)[0].config
    if file and (path := Path(file).expanduser()) == Layout(path.parent).config:
        with warnings.catch_warnings(action="ignore"):  # edits are warned of later, where the new run notes them
            check_inputs(path.parent)
    stored = from_toml(Config(), Path(file).expanduser()) if file else Config()
    arguments = parse(Arguments, "train", argv, Arguments(stored))
    changes = given(argv, arguments.settings)
    if arguments.resume and (arguments.config or changes.keys() - WITH_RESUME):
        raise ExoError(
            "--resume keeps a run's own settings. Only --samples, --seeds, --live, --threads, --learners, --workers, "
            "--ray-address, and its own --controller and --terms can go with it."
        )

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
        run = resume_run(arguments.resume, watchers=watchers, **changes)
    elif arguments.config:
        run = train_from(partial(inputs_from_file, Path(arguments.config).expanduser(), changes), watchers)
    else:
        run = train_run(arguments.settings, watchers)
    print(f"Report: {run.paths.report}\n\n{summary_table(run.summary)}")


if __name__ == "__main__":
    main()
