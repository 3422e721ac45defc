"""`python -m exo.experiment.bundle` retrains the bundled policies and the published results. Run it again to resume."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import tyro

from exo.agents import prefixed, under
from exo.body.model import CLINIC, HEALTHY, preset_files, presets
from exo.cli import command, parse
from exo.config import Config
from exo.config.settings import changed
from exo.errors import unknown
from exo.experiment.conditions import open_trained
from exo.experiment.evaluation import evaluate
from exo.experiment.policies import LIKE_MYOLEG, Policies, bundle_path
from exo.experiment.setup import Setup
from exo.experiment.training.plan import Plan
from exo.experiment.training.progress_bar import ProgressBar
from exo.experiment.training.run import resume_run, train_run
from exo.files import asset_folder, read_toml, write_file, write_json
from exo.recording.layout import Layout
from exo.recording.run import Run, load_run
from exo.viz.terminal import summary_table

ALIASES = {
    f"{name}_seed{seed}": now
    for seed in (1, 2)
    for name, now in {"crippled_knee": "crippled_knee_seeds", "benjasim": f"benjasim_from_scratch_seed{seed}"}.items()
}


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


def finished(config: Config) -> Run:
    """The run in `config.out`, begun or resumed if need be."""
    paths, watchers = Layout(Path(config.out)), [ProgressBar()]
    if not paths.config.is_file():
        return train_run(config, watchers)
    return load_run(config.out) if paths.report.is_file() else resume_run(config.out, watchers=watchers)


def evaluated(folder: Path, config: Config, simulator: str) -> Run:
    """The bundled policies for this model, as `exo.evaluate` would judge them; or each seed's of the run in `start`."""
    if Layout(folder).summary.is_file():
        return load_run(folder)
    shutil.rmtree(folder, ignore_errors=True)  # an evaluation cannot be resumed
    changes = {"like_myoleg": config.like_myoleg, "threads": config.threads, "evaluation": config.evaluation}
    trained = open_trained(
        None, config.model, changes | {"reward": config.reward, "model_changes": config.model_changes}
    )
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
    results = asset_folder("data") / "results"
    for number, own in enumerate(run.replicates if run.paths.patients.is_file() else ()):
        write_file(results / f"{name}{f'_seed{number}' * bool(number)}_patients.csv", own.paths.patients.read_bytes())
    write_json(results / f"{name}.json", run.summary | {"settings": settings})


@command
def main(argv: list[str]) -> None:
    arguments = parse(Arguments, "experiment.bundle", argv)
    published = read_toml(asset_folder("data") / "published.toml")
    names = [ALIASES.get(name, name) for name in arguments.names]
    if strangers := [name for name in names if name not in published]:
        raise unknown("result", strangers[0], published)
    for name in names or published:
        work, settings = Path(arguments.work), dict(published[name])
        simulator = settings.pop("evaluate_on", "")
        config = changed(Config(out=str(work / name), threads=arguments.threads), settings)
        config = replace(config, start=config.start and str(work / config.start))
        if simulator or (arguments.keep_policies and _preset(name) in presets()):
            own = config if simulator else replace(config, start="")
            run = evaluated(work / "evaluated" / name, own, simulator or "twin")
        else:
            run = finished(config)
            publish_policies(name, run)
        if config.evaluation.patients != "validation":  # settings were chosen on those
            publish_results(name, run, published[name])
        print(f"{summary_table(run.summary)}\n")


if __name__ == "__main__":
    main()
