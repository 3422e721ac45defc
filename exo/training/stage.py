"""One learner's part in one stage of a run: its bodies, its updates, and all that is needed to go on from them.

A stage trains one condition. A learner is one of the processes that share it. How it learns is all in the recipe.
"""

from copy import deepcopy
from dataclasses import replace

import numpy as np

from exo.agents import nested, under
from exo.config import Config, Schedule
from exo.envs.env import WalkingEnv
from exo.evaluation.play.film import snapshot
from exo.recording.checkpoints import best_in
from exo.recording.migrations.checkpoints import upgraded
from exo.recording.migrations.episodes import EPISODES_FORMAT, has_stale_senses, with_added_arrays
from exo.recording.plan import GAIT_STAGES, condition_of
from exo.rl.checkpoint import Checkpoint
from exo.rl.distributed import ALONE, Team
from exo.rl.policy import Weights, fresh_weights
from exo.rl.rollout import Collector
from exo.rl.runner import Runner
from exo.setup.policies import Policies
from exo.setup.setup import SELECTION, TRAINING, Setup
from exo.setup.trained_for import orthosis_of, settings_of
from exo.training.envs import mean_rewards, scoring_env, training_env

SIGNS_OF_CLINIC_TRAINING = ("population", "walker.knows_exam", "healthy_walker")
"""A walker whose settings have all of these was trained on a clinic's patients, past the healthy stage."""
GAIT_STREAM = 2
"""Ends the seed of a stage that learns a gait. A healthy stage that comes first has 0 there, and a compared one 1."""
SELECTIONS = 4
"""How often a checkpoint is scored in the second half of a stage."""
UPDATES_BETWEEN_SELECTIONS = (8, 200)
"""The fewest and the most."""


class Stage:
    """The training of one condition. All compared conditions share their seeds, so they differ in the device alone."""

    def __init__(
        self,
        setup: Setup,
        name: str,
        start: Policies | None,
        scheduled: int,
        threads: int = 1,
        control_practises: bool = False,
        team: Team = ALONE,
    ) -> None:
        """Make the environment and the learners, ready for the first update.

        Args:
            setup: The run's.
            name: The stage's, which is that of a condition or one of `GAIT_STAGES`.
            start: The walker to start from, or None for random weights.
            scheduled: The number of updates over which the schedules and curricula run their course.
            threads: The cores that this learner's physics may use.
            control_practises: Whether the run's `healthy` stage is among the compared ones.
            team: The learners that share the stage, and this one's place among them.
        """
        config = setup.config
        self.setup, self.condition, self.scheduled = setup, condition_of(name), scheduled
        self.updates = 0
        self.update_samples = config.ppo.update_samples
        self.best: Policies | None = None
        self._earlier_samples = start.samples if start else 0
        self._settings = settings_of(setup, self.condition)
        is_compared = name != "healthy" or control_practises
        if start and is_compared:
            self._settings["healthy_walker"] = start.digest

        seed = (TRAINING, config.seed, GAIT_STREAM if name in GAIT_STAGES else is_compared)
        bodies = team.share_of(config.ppo.bodies)
        self.env = training_env(setup, self.condition, start, team.own_stream(seed), bodies, threads)
        self.env.knows_gait = config.gait == "own" and is_compared and name not in GAIT_STAGES
        if start and config.curriculum.skip_if_adapted:
            self.env.adapted = all(start.settings.get(setting) for setting in SIGNS_OF_CLINIC_TRAINING)
        self._first_weights = _first_weights(self.env, config, start, np.random.default_rng([*seed, 0, 4]))
        schedules = schedules_of(config, is_compared, start)

        specs = {agent: self.env.spec(agent) for agent in self.env.task.periods}
        learning = {agent: schedules[agent] for agent in specs if agent not in self.env.policies}
        rollout_s = config.ppo.horizon * specs["walker"].period
        curriculum_speed = 1.0
        if start and config.curriculum.samples:
            curriculum_speed = max(1.0, scheduled * self.update_samples / config.curriculum.samples)
        shared_critics = {"exo": "walker"} if _share_a_critic(self.env, schedules) else {}
        self.runner = Runner(
            Collector(self.env), specs, learning, config.ppo, seed, rollout_s, team, curriculum_speed, shared_critics
        )
        self.runner.start_from(self._first_weights)

    @property
    def samples(self) -> int:
        """The samples that this stage has trained on so far."""
        return self.updates * self.update_samples

    def update(self) -> dict[str, float]:
        """Collect one rollout, learn from it, and return its row of the training log."""
        return self.update_at(self.updates, min(1.0, self.updates / max(1, self.scheduled - 1)))

    def update_at(self, number: int, progress: float) -> dict[str, float]:
        """Do as `update` does, with the random numbers of update `number`, at this share of the schedule."""
        row = self.runner.update(number, progress)
        self.updates += 1
        return {"samples": self.samples} | row

    def step(self, last: bool, watched: bool) -> tuple[dict[str, float], list[dict]]:
        """Make one update, and score the policies if that is due or it is the `last`.

        Returns:
            The update's row of the log, and if it is `watched`, its frames for the live page. Only the first of the
            learners films and scores.
        """
        is_first_learner = self.runner.team.rank == 0
        frames: list[dict] = []
        self.env.on_step = (lambda env: frames.append(snapshot(env))) if is_first_learner and watched else None
        row = self.update()
        if is_first_learner and (last or self.selection_due()):
            row["selection_reward"] = self.select()
        return row, frames

    def policies(self) -> Policies:
        """Return the networks as they are now, with what they were trained for."""
        weights = self._first_weights | self.runner.weights()
        policies = Policies.of(self.env, weights, self._earlier_samples + self.samples)
        return replace(policies, settings=self._settings)

    def selection_due(self) -> bool:
        """Return whether to score now: a few times in the schedule's second half, past every curriculum, and beyond."""
        fewest, most = UPDATES_BETWEEN_SELECTIONS
        gap = min(max(fewest, self.scheduled // (2 * SELECTIONS)), most)
        return 2 * self.updates > self.scheduled and (self.scheduled - self.updates) % gap == 0

    def select(self) -> float:
        """Score the present policies without noise, keep them if they are the best so far, and return the score."""
        policies, config = self.policies(), self.setup.config
        episodes = min(config.selection.episodes, config.ppo.bodies)
        seconds = self.setup.reference.playable(min(config.selection.seconds, config.walker.episode_seconds))
        if seconds > config.selection.seconds:  # a flight is scored whole, in as many samples
            episodes = max(1, round(episodes * config.selection.seconds / seconds))
        env = scoring_env(self.setup, self.condition, policies, episodes, (SELECTION, config.seed), seconds)
        score = float(mean_rewards(env, seconds).mean())
        if self.best is None or score >= self.best.extra["score"]:
            self.best = replace(policies, extra={"score": score, "chosen_at": self.samples})
        self.best = replace(self.best, samples=policies.samples)
        return score

    def to_checkpoint(self) -> Checkpoint:
        """Return a copy of all that this learner needs to go on exactly where it is."""
        present = self.policies().to_checkpoint()
        best = self.best.to_checkpoint() if self.best else None
        arrays = present.arrays | nested({"trainer": self.runner.state_dict(), "best": best.arrays if best else {}})
        info = {"updates": self.updates, "best": best.info if best else None, "learners": self.runner.team.size}
        return Checkpoint(deepcopy(arrays), present.info | info | EPISODES_FORMAT)  # the runner's arrays are live

    def restore(self, checkpoint: Checkpoint) -> None:
        """Go on from a checkpoint. Its episodes go on too, unless the learners or the orthosis have changed."""
        must_sense_afresh = has_stale_senses(checkpoint, self.env.senses.delay)
        checkpoint = upgraded(checkpoint)
        other_learners = checkpoint.info["learners"] != self.runner.team.size
        if other_learners or orthosis_of(checkpoint.info.get("settings", {})) != orthosis_of(self._settings):
            checkpoint = checkpoint.without("trainer.source")
        checkpoint = with_added_arrays(checkpoint, self.runner.team.rank, self.env.state_dict())
        self.updates = checkpoint.info["updates"]
        self.runner.start_from(Policies.from_checkpoint(checkpoint).weights)
        self.runner.load_state_dict(under("trainer", checkpoint.arrays))
        if must_sense_afresh:
            self.env.sense_afresh(sensors=False)
        if self.runner.team.rank == 0 and (best := best_in(checkpoint)):
            self.best = Policies.from_checkpoint(best)


def schedules_of(config: Config, is_compared: bool, start: Policies | None) -> dict[str, Schedule]:
    """Return the recipe's schedule for the walker and for the exo agent in a stage.

    Every compared condition has the same. `start` is the walker that the stage starts from, if any.
    """
    exo = config.schedule.exo
    if config.exo.teacher == 0:
        exo = replace(exo, teacher_weight=0.0)
    if start and is_compared:
        return {"walker": config.schedule.walker, "exo": exo}
    return {"walker": config.schedule.healthy if start else config.schedule.scratch, "exo": exo}


def _share_a_critic(env: WalkingEnv, schedules: dict[str, Schedule]) -> bool:
    """Return whether both agents learn, and their critics would learn the same values at the same rate."""
    task = env.task
    if "exo" not in task.periods or env.policies:
        return False
    values_agree = task.periods["exo"] == task.periods["walker"] and task.rewards["exo"] is task.rewards["walker"]
    return values_agree and schedules["exo"].critic_speedup == schedules["walker"].critic_speedup


def _first_weights(
    env: WalkingEnv, config: Config, start: Policies | None, rng: np.random.Generator
) -> dict[str, Weights]:
    """Return each agent's networks at the start. A learning exo agent has a new actor, and the walker's critic."""
    spec = env.spec("walker")
    walker = start.walker_for(spec) if start else fresh_weights(spec, config.ppo.hidden, rng)
    if "exo" not in env.task.periods or "exo" in env.policies:
        return {"walker": walker}
    actor = under("actor", fresh_weights(env.spec("exo"), config.ppo.hidden, rng))
    return {"walker": walker, "exo": nested({"actor": actor, "critic": under("critic", walker)})}
