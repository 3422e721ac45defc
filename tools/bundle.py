"""`python -m tools.bundle` retrains the bundled policies and the published results. Run it again to resume."""

import shutil
import warnings
from dataclasses import dataclass, replace
from pathlib import Path

import tyro

from exo.agents import prefixed, under
from exo.body.model import CLINIC, HEALTHY, preset_files, presets
from exo.cli import command, parse
from exo.config import Config, MachineConfig, TuneConfig
from exo.config.settings import changed
from exo.errors import ExoError, unknown
from exo.evaluation.run import evaluate
from exo.evaluation.trained import open_trained
from exo.files import asset_folder, read_toml, write_file, write_json
from exo.recording.layout import Layout
from exo.recording.plan import Plan
from exo.recording.run import Run, load_run
from exo.setup.policies import LIKE_MYOLEG, Policies, bundle_path
from exo.setup.setup import Setup
from exo.studies.design import Design
from exo.studies.file import load_study
from exo.studies.finished import finished
from exo.studies.folder import defaults_of
from exo.studies.running import run_study
from exo.studies.tuning.running import run_search
from exo.studies.tuning.search import Search
from exo.studies.tuning.space import DEFAULT_SPACE
from exo.viz.terminal import summary_table

PUBLISHED = asset_folder("data") / "published.toml"
RESULTS = asset_folder("data") / "results"
PUBLIC_FILES = "{data}"


@dataclass(frozen=True)
class Arguments:
    """Retrain what data/published.toml lists. The policies go to models/, and the results to data/results/."""

    names: tyro.conf.Positional[tuple[str, ...]] = ()
    """Only these; by default all, in order."""
    work: str = "runs/bundle"
    """Where the runs are kept. One that is finished is not made again: delete it to start afresh."""
    threads: int = 0
    keep_policies: bool = False
    """Evaluate a preset's bundled policies again, in place of training new ones."""
    data: str = ""
    """The folder of the public motions and models of docs/motions.md. Without it, what needs them is left out."""


def searched(config: Config, tune: TuneConfig) -> Run:
    """The best trial of the search in `config.out`, begun or resumed if need be."""
    folder = Path(config.out)
    if Layout(folder / "best").report.is_file():
        return load_run(folder / "best")
    begun = (folder / "search.json").is_file()
    return run_search(
        Search.load(folder) if begun else Search.new(folder, config, tune, DEFAULT_SPACE), MachineConfig(config.threads)
    )


def evaluated(folder: Path, config: Config, simulator: str) -> Run:
    """The bundled policies for this model, as `exo.evaluate` would judge them; or each seed's of the run in `start`."""
    if Layout(folder).summary.is_file():
        return load_run(folder)
    shutil.rmtree(folder, ignore_errors=True)  # an evaluation cannot be resumed
    kept = ("like_myoleg", "threads", "evaluation", "recipe", "reward", "model_changes", "controller")
    trained = open_trained(None, config.model, {name: getattr(config, name) for name in kept})
    if config.start:
        theirs = open_trained(config.start)
        trained = replace(trained, policies=theirs.policies, later_seeds=theirs.later_seeds)
    return evaluate(trained, folder, simulator)


def publish_policies(name: str, run: Run) -> None:
    """A run named after a preset becomes its bundle. Only a walker that others start from keeps its critic."""
    preset, copies, everyday = _preset(name), name.endswith(LIKE_MYOLEG), Setup.load(run.folder).model.body.everyday
    if first := {HEALTHY: "healthy", CLINIC: "start"}.get(preset):
        Policies.load(run.paths.best("healthy")).to_checkpoint().save(bundle_path(preset, first, False, everyday))
    own_control = everyday and "healthy" in Plan.load(run.folder).stages
    for condition in run.conditions[0 if copies or own_control else 1 :] if preset in preset_files() else ():
        policies = Policies.load(run.paths.best(condition))
        if condition == "assisted" and run.paths.controller().is_file():
            policies = policies.with_exo_agent(Policies.load(run.paths.controller()))
        actors = {agent: prefixed("actor", under("actor", weights)) for agent, weights in policies.weights.items()}
        path = bundle_path(preset, "unassisted" if own_control else condition, copies, everyday)
        replace(policies, weights=actors).to_checkpoint().save(path.with_stem(condition) if own_control else path)


def _preset(name: str) -> str:
    return name.removesuffix(LIKE_MYOLEG).removesuffix("_rigid")


def publish_results(name: str, run: Run, settings: dict) -> None:
    for number, own in enumerate(run.replicates if run.paths.patients.is_file() else ()):
        write_file(RESULTS / f"{name}{f'_seed{number}' * bool(number)}_patients.csv", own.paths.patients.read_bytes())
    if "search" in settings:
        write_file(RESULTS / f"{name}_trials.csv", (run.folder.parent / "trials.csv").read_bytes())
    write_json(RESULTS / f"{name}.json", run.summary | {"settings": settings})


def publish_study(name: str, out: Path, threads: int) -> None:
    run_study(Design.of(load_study(name), "", (), defaults_of(out)), out, MachineConfig(threads=threads))
    for table in filter(Path.is_file, (out / f"{name}.csv", out / f"{name}_signs.csv")):
        write_file(RESULTS / table.name, table.read_bytes())


def publish_run(name: str, entry: dict, arguments: Arguments) -> None:
    work, settings = Path(arguments.work), dict(entry)
    simulator, search, shown = (settings.pop(key, None) for key in ("evaluate_on", "search", "publish"))
    settings |= {key: settings[key].replace(PUBLIC_FILES, arguments.data) for key in _public_files(entry)}
    config = changed(Config(out=str(work / name), threads=arguments.threads), settings)
    config = replace(config, start=config.start and str(work / config.start))
    if simulator or (arguments.keep_policies and _preset(name) in presets()):
        own = config if simulator else replace(config, start="")
        run = evaluated(work / "evaluated" / name, own, simulator or "twin")
    else:
        run = searched(config, changed(TuneConfig(), search)) if search else finished(config)
        publish_policies(name, run)
    if shown is not False:
        publish_results(name, run, entry)
    print(f"{summary_table(run.summary)}\n")


def _public_files(entry: dict) -> list[str]:
    return [key for key in ("model", "reference") if entry.get(key, "").startswith(PUBLIC_FILES)]


@command
def main(argv: list[str]) -> None:
    arguments, published = parse(Arguments, "tools.bundle", argv), read_toml(PUBLISHED)
    names = arguments.names
    if strangers := [name for name in names if name not in published]:
        raise unknown("result", strangers[0], published)
    lacking = [name for name in names or published if _public_files(published[name]) and not arguments.data]
    if lacking and names:
        raise ExoError(f"{lacking[0]} needs the public files of docs/motions.md. Give their folder as --data.")
    if lacking:
        warnings.warn(f"Without --data, these stay as they are: {', '.join(lacking)}.", stacklevel=1)
    for name in (name for name in names or published if name not in lacking):
        if published[name].get("study"):
            publish_study(name, Path(arguments.work) / "studies", arguments.threads)
        else:
            publish_run(name, published[name], arguments)


if __name__ == "__main__":
    main()
