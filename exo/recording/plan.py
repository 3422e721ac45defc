"""Which stages a run trains, and for how long, as it stores them."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

from exo.errors import ExoError
from exo.files import read_json, write_json
from exo.recording.layout import Layout
from exo.recording.manifest import how_to_remake

FORMAT = 1


@dataclass(frozen=True)
class Budget:
    updates: int
    scheduled: int
    """The updates over which noise and curricula run their course. Training further keeps their last values."""


@dataclass(frozen=True)
class Plan:
    stages: dict[str, Budget]
    update_samples: int

    @property
    def samples(self) -> int:
        """Behind each condition."""
        healthy = self.stages["healthy"].updates if "healthy" in self.stages else 0
        return (healthy + max((self.stages[name].updates for name in self.compared), default=0)) * self.update_samples

    @property
    def compared(self) -> list[str]:
        """The conditions that train equally long from the healthy walker."""
        return [stage for stage in self.stages if stage != "healthy"]

    def extended(self, samples: int) -> "Plan":
        """With more training for the compared conditions, or for the healthy walker if there are none."""
        more = (samples - self.samples) // self.update_samples
        if more < 0:
            raise ExoError(f"samples is {samples}, but this run's budget is already {self.samples}. Give more.")
        stages = dict(self.stages)
        for name in self.compared or self.stages:
            stages[name] = replace(stages[name], updates=stages[name].updates + more)
        return replace(self, stages=stages)

    def save(self, run: Path) -> None:
        write_json(Layout(run).plan, {"format": FORMAT} | asdict(self))

    @classmethod
    def load(cls, run: Path) -> "Plan":
        path = Layout(run).plan
        if not path.is_file():
            raise ExoError(f"{run} was not made by exo.train, so there is nothing to resume. {how_to_remake(run)}")
        stored = read_json(path, FORMAT)
        try:
            stages = {stage: Budget(**budget) for stage, budget in stored["stages"].items()}
            return cls(stages, stored["update_samples"])
        except (KeyError, TypeError, AttributeError) as error:
            raise ExoError(f"{path} is damaged: {error!r}.") from error
