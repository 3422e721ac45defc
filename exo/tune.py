"""The command `python -m exo.tune`, which searches for a training's settings with Ray Tune."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from exo.cli import Unprefixed, command, given, parse
from exo.config import Config, MachineConfig, TuneConfig
from exo.config.layers import defaults_to_show
from exo.config.settings import changed
from exo.errors import ExoError
from exo.files import read_toml

ALLOWED_WITH_RESUME = {"minutes", "ray_address", "controller", "terms"}
"""The settings that may be given with `--resume`. Every other one is the stored search's."""


@dataclass(frozen=True)
class Arguments:
    """Search for settings while training, and save the best trial as a run. --samples is each trial's budget.

    It tunes the exo agent with its walker where there is a device, and otherwise the walker.

    For example:

        python -m exo.tune --model crippled_knee --trials 8 --minutes 30

        python -m exo.tune --model benjasim --from-scratch --scheduler asha --space space.toml

        python -m exo.tune --resume runs/tune_crippled_knee
    """

    tune: Unprefixed[TuneConfig] = field(default_factory=TuneConfig)
    space: str = ""
    """A TOML file of the settings to search. Unset, they are batch size, learning rate and momentum."""
    resume: str = ""
    """Go on with the search in this folder."""
    workers: int = 0
    """The trials that run at once. Unset, there is one for each core."""
    settings: Unprefixed[Config] = field(default_factory=defaults_to_show)


@command
def main(argv: list[str]) -> None:
    """Begin a search, or go on with one, and print the summary of its best run."""
    arguments = parse(Arguments, "tune", argv)
    settings_flags = given(argv, arguments.settings)
    all_flags = settings_flags | given(argv, arguments.tune)
    config = changed(Config(), settings_flags)
    machine = MachineConfig(threads=config.threads, workers=arguments.workers, ray_address=config.ray_address)
    if arguments.resume and (arguments.space or all_flags.keys() - ALLOWED_WITH_RESUME):
        raise ExoError(
            "--resume goes on with a search's own settings. "
            "Only --minutes, --workers, --ray-address, and its own --controller and --terms can go with it."
        )

    # These are slow to import, so `--help` and a refusal come first.
    from exo.recording.lock import new_folder
    from exo.studies.tuning.running import run_search
    from exo.studies.tuning.search import Search
    from exo.studies.tuning.space import DEFAULT_SPACE
    from exo.training.progress_bar import ProgressBar
    from exo.viz.terminal import summary_table

    if arguments.resume:
        search = Search.load(Path(arguments.resume).expanduser(), all_flags.get("controller"), config.terms)
        if "minutes" in all_flags:
            search = replace(search, tune=replace(search.tune, minutes=arguments.tune.minutes))
    else:
        space = read_toml(Path(arguments.space).expanduser()) if arguments.space else DEFAULT_SPACE
        folder = new_folder(config.out, f"tune_{Path(config.model).stem}")
        search = Search.new(folder, config, arguments.tune, space)
    print(search.describe(), flush=True)
    run = run_search(search, machine, watchers=[ProgressBar()])
    print(f"Trials: {search.folder / 'search.html'}\nBest run: {run.folder}\n\n{summary_table(run.summary)}")


if __name__ == "__main__":
    main()
