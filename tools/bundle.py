"""The command `python -m tools.bundle`, which trains the bundled policies and makes the published results again.

A preset is a model that comes with exo, and its bundle is the trained policies that come with it. data/published.toml
has an entry for each run or study behind those, and explains its own keys. Run the command again to resume.
"""

import re
import shutil
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import tyro

from exo.agents import prefixed, under
from exo.body.presets import CLINIC, HEALTHY, preset_files, presets
from exo.cli import command, parse
from exo.config import Config, DesignConfig, MachineConfig, TuneConfig
from exo.config.settings import changed
from exo.errors import ExoError, unknown
from exo.evaluation.bundled import CHOOSE_THE_BUNDLE
from exo.evaluation.run import evaluate
from exo.evaluation.trained import open_trained
from exo.files import asset_folder, read_toml, write_file, write_json
from exo.recording.layout import Layout
from exo.recording.plan import Plan
from exo.recording.run import Run, load_run
from exo.setup.policies import LIKE_MYOLEG, Policies, bundle_path, walker_path
from exo.setup.setup import Setup
from exo.studies.design import Design
from exo.studies.designing.brief import Brief
from exo.studies.designing.running import run_design
from exo.studies.file import load_study
from exo.studies.folder import StudyFolder
from exo.studies.running import run_study
from exo.studies.tuning.running import run_search
from exo.studies.tuning.search import Search
from exo.studies.tuning.space import DEFAULT_SPACE
from exo.training.progress_bar import ProgressBar
from exo.training.run import finished_run
from exo.viz.terminal import summary_table

PUBLISHED = asset_folder("data") / "published.toml"
"""The file that lists what is made."""
RESULTS = asset_folder("data") / "results"
"""The folder of the published results, from which the docs' tables are generated."""
PUBLIC_FILES = "{data}"
"""In an entry's `model` or `reference`, what stands for the folder of `--data`."""
NOT_SETTINGS = ("evaluate_on", "search", "publish", "study", "design")
"""The keys of a run's entry that say how it is made. The others are its settings."""
EVALUATION_SETTINGS = ("like_myoleg", "threads", "evaluation", "controller", *CHOOSE_THE_BUNDLE)
"""The settings of an entry that still apply when it is only evaluated."""
Entry = dict[str, Any]
"""One table of data/published.toml."""


@dataclass(frozen=True)
class Arguments:
    """Retrain what data/published.toml lists. The policies go to models/, and the results to data/results/."""

    names: tyro.conf.Positional[tuple[str, ...]] = ()
    """The entries to make. Unset, it is all of them, in order."""
    work: str = "runs/bundle"
    """Where the runs are kept. One that is finished is not made again: delete it to start afresh."""
    threads: int = 0
    """Cores to use; 0 is all of them, up to 8."""
    keep_policies: bool = False
    """Evaluate a preset's bundled policies again, in place of training new ones."""
    data: str = ""
    """The folder of the public motions and models of docs/motions.md. Without it, what needs them is left out."""


def searched(config: Config, tune: TuneConfig) -> Run:
    """Return the best run of the search in `config.out`, after beginning or resuming that if need be."""
    folder = Path(config.out)
    if Layout(folder / "best").report.is_file():
        return load_run(folder / "best")
    has_begun = Layout(folder).search.is_file()
    search = Search.load(folder) if has_begun else Search.new(folder, config, tune, DEFAULT_SPACE)
    return run_search(search, MachineConfig(threads=config.threads))


def evaluated(folder: Path, config: Config, simulator: str) -> Run:
    """Return the evaluation in a folder, after making it if need be, as `exo.evaluate --model` would.

    The policies are the model's bundled ones, or if `config.start` names a run, those of each of its seeds.
    """
    if Layout(folder).summary.is_file():
        return load_run(folder)
    shutil.rmtree(folder, ignore_errors=True)  # an evaluation cannot be resumed
    changes = {name: getattr(config, name) for name in EVALUATION_SETTINGS}
    trained = open_trained(None, config.model, changes | {"task.activity": config.task.activity})
    if config.start:
        of_start = open_trained(config.start)
        trained = replace(trained, policies=of_start.policies, later_seeds=of_start.later_seeds)
    return evaluate(trained, folder, simulator)


def publish_policies(name: str, run: Run) -> None:
    """Save a run's policies as a preset's bundle, if its entry is named after one.

    Only a walker that other trainings start from keeps its critic.
    """
    preset = _preset_of(name)
    setup = Setup.load(run.folder)
    body = setup.model.body
    if preset in (HEALTHY, CLINIC):  # other trainings start from these
        of_benjasim = walker_path(body.kind, setup.config.gait, setup.config.task.activity)
        path = bundle_path(CLINIC, "start", body.kind) if preset == CLINIC else of_benjasim
        Policies.load(run.paths.best("healthy")).to_checkpoint().save(path)
    if preset not in preset_files():
        return

    like_myoleg = name.endswith(LIKE_MYOLEG)
    has_own_healthy_walker = body.everyday and "healthy" in Plan.load(run.folder).stages
    for condition in run.conditions:
        if condition == "healthy" and not (like_myoleg or has_own_healthy_walker):
            continue  # benjaSIM's serves
        policies = Policies.load(run.paths.best(condition))
        if condition == "assisted" and run.paths.controller().is_file():  # the exo agent was held frozen
            policies = policies.with_exo_agent(Policies.load(run.paths.controller()))
        if setup.reference.courses:
            path = bundle_path(preset, condition, body.kind, activity=setup.config.task.activity)
        elif has_own_healthy_walker:  # until that file exists, `bundle_path` would give benjaSIM's in its place
            path = bundle_path(preset, "unassisted", body.kind, like_myoleg).with_stem(condition)
        else:
            path = bundle_path(preset, condition, body.kind, like_myoleg)
        actors = {agent: prefixed("actor", under("actor", weights)) for agent, weights in policies.weights.items()}
        replace(policies, weights=actors).to_checkpoint().save(path)


def publish_results(name: str, run: Run, entry: Entry) -> None:
    """Save a run's summary with its entry, and any table of its patients or of its search's trials, as results."""
    if run.paths.patients.is_file():
        for number, replicate in enumerate(run.replicates):
            stem = name if number == 0 else f"{name}_seed{number}"
            write_file(RESULTS / f"{stem}_patients.csv", replicate.paths.patients.read_bytes())
    if "search" in entry:
        write_file(RESULTS / f"{name}_trials.csv", (run.folder.parent / "trials.csv").read_bytes())
    write_json(RESULTS / f"{name}.json", run.summary | {"settings": entry})


def publish_study(name: str, entry: Entry, arguments: Arguments) -> None:
    """Finish the shipped study of this name under its entry's settings, and save its tables as results."""
    out = Path(arguments.work) / "studies"
    folder, study = StudyFolder.open(out), load_study(name).with_flags(settings=_settings_of(entry, arguments))
    run_study(Design.of(study, defaults=folder.defaults), folder, MachineConfig(threads=arguments.threads))
    for table in (out / f"{name}.csv", out / f"{name}_signs.csv"):
        if table.is_file():
            write_file(RESULTS / table.name, table.read_bytes())


def publish_design(name: str, entry: Entry, arguments: Arguments) -> None:
    """Finish the design of an entry's brief, and save its front, and its winner's summary with the prediction."""
    brief = Brief.load(asset_folder("data") / entry["design"])
    flags = {"out": str(Path(arguments.work) / name), "threads": arguments.threads}
    designed = run_design(brief, flags, DesignConfig(), say=print, watchers=[ProgressBar()])
    write_file(RESULTS / f"{name}_front.csv", (designed.folder / "front.csv").read_bytes())
    of_design = {"predicted": designed.predicted, "confirmed": designed.confirmed}
    write_json(RESULTS / f"{name}.json", designed.run.summary | {"settings": entry, "design": of_design})
    print(f"{designed.in_words}\n")


def publish_run(name: str, entry: Entry, arguments: Arguments) -> None:
    """Train, search or evaluate as an entry says, save its policies and its results, and print its summary."""
    config = _config_of(name, entry, arguments)
    evaluation_folder = Path(arguments.work) / "evaluated" / name
    if entry.get("evaluate_on"):
        run = evaluated(evaluation_folder, config, entry["evaluate_on"])
    elif arguments.keep_policies and _preset_of(name) in presets():
        run = evaluated(evaluation_folder, replace(config, start=""), "twin")
    else:
        if entry.get("search"):
            run = searched(config, changed(TuneConfig(), entry["search"]))
        else:
            run = finished_run(config, [ProgressBar()])
        publish_policies(name, run)
    if entry.get("publish", True):
        publish_results(name, run, entry)
    print(f"{summary_table(run.summary)}\n")


def _config_of(name: str, entry: Entry, arguments: Arguments) -> Config:
    """Return the settings of an entry's run. Its `start` names an earlier entry's run, or a file in that."""
    work = Path(arguments.work)
    settings = _settings_of(entry, arguments)
    if settings.get("start"):
        settings["start"] = str(work / settings["start"])
    return changed(Config(out=str(work / name), threads=arguments.threads), settings)


def _settings_of(entry: Entry, arguments: Arguments) -> dict[str, Any]:
    settings = {key: value for key, value in entry.items() if key not in NOT_SETTINGS}
    for key in _keys_of_public_files(entry):
        settings[key] = settings[key].replace(PUBLIC_FILES, arguments.data)
    return settings


def _preset_of(name: str) -> str:
    """Return an entry's name without the ending that says which of a preset's bundles it is for."""
    return re.sub(f"({LIKE_MYOLEG}|_rigid|_former|_imitating|_stairs_up|_stairs_down|_sit_to_stand)$", "", name)


def _keys_of_public_files(entry: Entry) -> list[str]:
    return [key for key in ("model", "reference") if entry.get(key, "").startswith(PUBLIC_FILES)]


@command
def main(argv: list[str]) -> None:
    """Make each entry that was named, or all that can be made."""
    arguments = parse(Arguments, "tools.bundle", argv)
    entries = read_toml(PUBLISHED)
    names = list(arguments.names or entries)
    for name in names:
        if name not in entries:
            raise unknown("result", name, entries)
    lacking_files = [name for name in names if _keys_of_public_files(entries[name]) and not arguments.data]
    if lacking_files and arguments.names:
        raise ExoError(f"{lacking_files[0]} needs the public files of docs/motions.md. Give their folder as --data.")
    if lacking_files:
        warnings.warn(f"Without --data, these stay as they are: {', '.join(lacking_files)}.", stacklevel=1)

    for name in names:
        if name in lacking_files:
            continue
        if entries[name].get("study"):
            publish_study(name, entries[name], arguments)
        elif entries[name].get("design"):
            publish_design(name, entries[name], arguments)
        else:
            publish_run(name, entries[name], arguments)


if __name__ == "__main__":
    main()
