"""`python -m exo.experiment.bundle` retrains the bundled policies and the published results. Run it again to resume."""

from dataclasses import dataclass, replace
from pathlib import Path

import tyro

from exo.agents import prefixed, under
from exo.body.model import HEALTHY, preset_files
from exo.cli import command, parse
from exo.config import Config
from exo.errors import unknown
from exo.experiment.controllers import AGENT_COPY
from exo.experiment.policies import LIKE_MYOLEG, Policies, bundle_path
from exo.experiment.progress_bar import ProgressBar
from exo.experiment.trained import best_path
from exo.experiment.training import resume_run, train_run
from exo.files import asset_folder, read_toml, write_file, write_json
from exo.recording.run import Run, load_run
from exo.settings import changed
from exo.viz.table import summary_table


@dataclass(frozen=True)
class Arguments:
    """Retrain what data/published.toml lists. The policies go to models/, and the results to data/results/."""

    names: tyro.conf.Positional[tuple[str, ...]] = ()
    """Only these; by default all, in order."""
    work: str = "runs/bundle"
    """Where the runs are kept. One that is finished is not trained again: delete it to start afresh."""
    threads: int = 0


def publish(name: str, run: Run, settings: dict) -> None:
    """A run named after a preset becomes its bundle. Only the healthy walker trains on, so only it keeps a critic."""
    preset = name.removesuffix(LIKE_MYOLEG)
    copies = preset != name
    if name == HEALTHY:
        Policies.load(best_path(run.folder, "healthy")).to_checkpoint().save(bundle_path(name, "healthy"))
    for arm in run.conditions[0 if copies else 1 :] if preset in preset_files() else ():
        policies = Policies.load(best_path(run.folder, arm))
        if arm == "assisted" and (run.folder / AGENT_COPY).is_file():
            policies = policies.with_exo_agent(Policies.load(run.folder / AGENT_COPY))
        actors = {agent: prefixed("actor", under("actor", weights)) for agent, weights in policies.weights.items()}
        replace(policies, weights=actors).to_checkpoint().save(bundle_path(preset, arm, copies))
    if (run.folder / "patients.csv").is_file():
        write_file(
            asset_folder("data") / "results" / f"{name}_patients.csv", (run.folder / "patients.csv").read_bytes()
        )
    write_json(asset_folder("data") / "results" / f"{name}.json", run.summary | {"settings": settings})


@command
def main(argv: list[str]) -> None:
    arguments = parse(Arguments, "experiment.bundle", argv)
    published = read_toml(asset_folder("data") / "published.toml")
    if strangers := [name for name in arguments.names if name not in published]:
        raise unknown("result", strangers[0], published)
    for name in arguments.names or published:
        folder = Path(arguments.work) / name
        if not (folder / "config.toml").is_file():
            config = changed(Config(out=str(folder), threads=arguments.threads), published[name])
            train_run(replace(config, start=config.start and str(Path(arguments.work) / config.start)), [ProgressBar()])
        elif not (folder / "report.html").is_file():
            resume_run(folder, watchers=[ProgressBar()])
        run = load_run(folder)
        publish(name, run, published[name])
        print(f"{summary_table(run.summary)}\n")


if __name__ == "__main__":
    main()
