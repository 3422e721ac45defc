"""`python -m tools.noise` measures how much trainings differ by chance. Run it when the body changes."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from exo.analysis import noise
from exo.analysis.comparison import NET
from exo.body.model import load_model
from exo.cli import command, parse
from exo.config import Config, ExoConfig
from exo.errors import ExoError, check_range
from exo.files import write_json
from exo.setup.resolve import resolve
from exo.setup.setup import Setup
from exo.studies.finished import finished
from exo.training.plan import make_plan

FIRST_SEED = 100
"""Apart from the seeds of the single trainings that are judged by this noise."""


@dataclass(frozen=True)
class Arguments:
    """Train the unassisted condition of some models on several seeds, and store the noise that one training must beat.

    Run it again to go on from where it stopped.
    """

    models: tuple[str, ...] = ("crippled_knee", "crippled_hip", "weak_ankle")
    body: Literal["everyday", "rigid"] = "everyday"
    seeds: int = 6
    samples: int | None = None
    """Of each training. Unset, it is the usual budget."""
    work: Path = Path("runs/noise")
    """Where the runs are kept. One that is finished is not trained again: delete it to start afresh."""
    out: Path | None = None
    """The JSON file to replace. Unset, it is the one that the verdicts of this body read."""
    threads: int = 0


@command
def main(argv: list[str]) -> None:
    arguments = parse(Arguments, "tools.noise", argv)
    check_range("seeds", arguments.seeds, 2, 100)
    if not arguments.models or not all(load_model(name).impaired for name in arguments.models):
        raise ExoError(f"models is {list(arguments.models)}, but must name at least one, and each must be impaired.")
    rigid, out = arguments.body == "rigid", arguments.out or noise.PATHS[arguments.body]
    reward: Literal["default", "auto"] = "default" if rigid else "auto"
    healthy = resolve(Config(reward=reward))
    stored: dict = {"format": noise.FORMAT, "body": healthy.model.body.digest}
    stored |= {"energy_model": healthy.config.walker.energy, "models": {}}
    shared = Config(seed=FIRST_SEED, seeds=arguments.seeds, samples=arguments.samples, threads=arguments.threads)
    for name in arguments.models:
        folder = arguments.work / arguments.body / Path(name).stem
        config = replace(shared, model=name, reward=reward, out=str(folder), exo=ExoConfig(worn="no"))
        run = finished(config)
        own, budget = Setup.load(run.folder), make_plan(resolve(config)).samples
        digest = load_model(name, rigid).digest
        if (own.model.digest, own.config.seeds, own.config.samples) != (digest, config.seeds, budget):
            raise ExoError(f"{run.folder} had another body, budget or number of seeds. Delete it, or change --work.")
        by_seed = run.summary["conditions"]["unassisted"]["by_seed"]
        if None in by_seed[NET]:
            raise ExoError(f"A training of {name} fell in every episode, so it has no energy. Leave that model out.")
        figures = {figure: by_seed[figure] for figure in (NET, "effort", "upright")}
        stored["models"][name] = {"seed": run.summary["seeds"], "samples": run.settings["samples"]} | figures
    write_json(out, stored)
    found = noise.noise_of(stored["models"].values())
    print(
        f"Two trainings can differ by {found.net_metabolic_percent:.1f}% of net metabolic power, "
        f"and by {100 * found.upright:.0f} points of upright. Stored in {out}."
    )


if __name__ == "__main__":
    main()
