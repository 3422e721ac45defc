"""Walk the healthy walker through one trial at a time. A folder keeps what is finished."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from exo.config import Config
from exo.config.settings import changed
from exo.evaluation.run import evaluate
from exo.evaluation.trained import Trained, open_trained
from exo.files import write_file
from exo.recording.layout import Layout
from exo.recording.run import Run, load_run
from exo.setup.setup import EVALUATION
from exo.studies.finished import finished

RECORDED_EPISODES, SECONDS = 16, 10.0


@dataclass(frozen=True)
class Trials:
    run: str
    """Empty for the bundled walker."""
    work: Path
    practice: int
    episodes: int
    seed: int
    threads: int

    @property
    def digest(self) -> str:
        """Of the walker. One that cannot change its speed is refused."""
        return self._opened({"task.speed": 0} | self._evaluation).policies["healthy"].digest

    def walk(self, speed: float) -> Run:
        """With no further training."""
        folder = self.work / f"level_{speed:.2f}"
        if Layout(folder).summary.is_file():
            return load_run(folder)
        shutil.rmtree(folder, ignore_errors=True)
        return evaluate(self._opened({"task.speed": speed} | self._evaluation), folder, report=False)

    def practised(self, speed: float, slope: float = 0.0, **load: float) -> Run:
        """After training on this, with the usual variety, as people practise before they are measured."""
        name = "_".join([f"practised_{speed:g}_{slope:.2f}", *load])
        write_file(model := self.work / f"{name}.toml", tomli_w.dumps({"load": load}))
        config = Config(str(model), out=str(self.work / name), start=self.run, samples=self.practice)
        task = {"task.speed": speed, "task.slope": slope, "threads": self.threads}
        return finished(changed(config, task | self._evaluation))

    def upright(self, changes: dict[str, Any], push: float = 0.0, seconds: float = SECONDS) -> float:
        """The percentage of episodes with no fall, on MuJoCo."""
        trained = self._opened(changes)
        options = {"push": push, "threads": trained.setup.config.cores}
        env = trained.make_env("healthy", self.episodes, (EVALUATION, self.seed), seconds, **options)
        alive = np.ones(env.count, bool)
        while env.tick < env.task.ticks(seconds):
            env.advance()
            alive &= ~env.failed
        return 100 * float(alive.mean())

    @property
    def _evaluation(self) -> dict[str, Any]:
        return {"evaluation.episodes": min(RECORDED_EPISODES, self.episodes), "evaluation.seed": self.seed}

    def _opened(self, changes: dict[str, Any]) -> Trained:
        trained = open_trained(self.run or None, None if self.run else "benjasim", changes | {"threads": self.threads})
        return replace(trained, policies={"healthy": trained.policies["healthy"]}, later_seeds=())
