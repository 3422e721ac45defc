"""A run's plan, as `plan.json` stores it: which stages the run trains, and for how long.

A stage is the training of one condition. The compared stages each start from one healthy walker and train equally
long. A `healthy` stage either comes first, and trains that walker, or is among them. For a patient's own gait, the
`GAIT_STAGES` come in between. A sample is one step of the walker in one body, and an update is one round of collecting
samples and learning from them.
"""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

from exo.errors import ExoError
from exo.files import read_json, write_json
from exo.recording.layout import Layout
from exo.recording.manifest import how_to_remake

FORMAT = 2
"""The version of the format that is written, and the newest that can be read."""
GAIT_STAGES = {"normal_gait": "healthy", "own_gait": "unassisted"}
"""The stages in which a walker learns its gait with no device, and the condition in which each does so. The healthy
control goes on from the first, and all the patient's conditions from the second, as a patient walks before any fitting.
"""


def condition_of(stage: str) -> str:
    """Return the condition that walks in a stage."""
    return GAIT_STAGES.get(stage, stage)


@dataclass(frozen=True)
class Budget:
    """How long one stage trains."""

    updates: int
    """The number of updates in all."""
    scheduled: int
    """The updates over which the noise and the curricula run their course. Any further ones keep their last values."""


@dataclass(frozen=True)
class Plan:
    """The stages of a run, and their budgets."""

    stages: dict[str, Budget]
    """Each stage's budget, by its name, in an order in which they can be trained."""
    update_samples: int
    """The number of samples in one update."""
    control_practises: bool = False
    """Whether the `healthy` stage is among the compared ones. It never is in format 1."""

    @property
    def healthy_first(self) -> bool:
        """Whether there is a `healthy` stage that trains the walker which the others start from."""
        return "healthy" in self.stages and not self.control_practises

    @property
    def trains_control(self) -> bool:
        """Whether the healthy walker trains here. If not, the run keeps its first walker as the healthy control."""
        return "healthy" in self.stages or self.control_practises

    @property
    def samples(self) -> int:
        """The samples that lie behind each compared condition: those of the stages before it, and then its own."""
        return sum(max(self.stages[name].updates for name in wave) for wave in self.waves) * self.update_samples

    @property
    def compared(self) -> list[str]:
        """The names of the stages that train equally long and are then compared."""
        conditions = [stage for stage in self.stages if stage not in GAIT_STAGES]
        return [stage for stage in conditions if stage != "healthy" or self.control_practises]

    @property
    def waves(self) -> list[list[str]]:
        """The names of the stages, in sets that train equally long. A stage needs only those of earlier sets."""
        healthy = ["healthy"] if self.healthy_first else []
        of_gaits = [stage for stage in self.stages if stage in GAIT_STAGES]
        return [wave for wave in (healthy, of_gaits, self.compared) if wave]

    def leading_to(self, stage: str) -> list[str]:
        """Return the names of the stages that one walker passes through, in order, up to and with this one."""
        is_healthy = condition_of(stage) == "healthy"
        path = {stage, "normal_gait" if is_healthy else "own_gait"}
        if self.healthy_first:
            path.add("healthy")
        return [name for name in self.stages if name in path]

    def alone(self, stage: str) -> "Plan":
        """Return the plan of a run that trains just one of these stages."""
        control_practises = self.control_practises and condition_of(stage) == "healthy"
        return Plan({stage: self.stages[stage]}, self.update_samples, control_practises)

    def start_of(self, run: Path, stage: str) -> Path:
        """Return the file, in a run's folder, of the walker that a stage starts from."""
        paths = Layout(run)
        if earlier := self.leading_to(stage)[:-1]:
            return paths.best(earlier[-1])
        return paths.start if stage == "healthy" or self.control_practises else paths.best("healthy")

    def extended(self, samples: int) -> "Plan":
        """Return the plan with its `samples` raised to this many, rounded down to whole updates.

        The further updates go to each compared stage, or to the healthy stage if there are none.
        """
        further_updates = (samples - self.samples) // self.update_samples
        if further_updates < 0:
            raise ExoError(f"samples is {samples}, but this run's budget is already {self.samples}. Give more.")
        stages = dict(self.stages)
        for name in self.compared or self.stages:
            stages[name] = replace(stages[name], updates=stages[name].updates + further_updates)
        return replace(self, stages=stages)

    def save(self, run: Path) -> None:
        """Write the plan into a run's folder."""
        write_json(Layout(run).plan, {"format": FORMAT} | asdict(self))

    @classmethod
    def load(cls, run: Path) -> "Plan":
        """Read the plan from a run's folder. An evaluation, which has none, is refused."""
        path = Layout(run).plan
        if not path.is_file():
            raise ExoError(f"{run} was not made by exo.train, so there is nothing to resume. {how_to_remake(run)}")
        stored = read_json(path, FORMAT)
        try:
            stages = {stage: Budget(**budget) for stage, budget in stored["stages"].items()}
            return cls(stages, stored["update_samples"], stored.get("control_practises", False))
        except (KeyError, TypeError, AttributeError) as error:
            raise ExoError(f"{path} is damaged: {error!r}.") from error


def shared_walker(run: Path) -> Path:
    """Return the file of the walker that a run's patient starts from in each condition, or would if it had any."""
    paths = Layout(run)
    return Plan.load(run).start_of(run, "unassisted") if paths.plan.is_file() else paths.best("healthy")
