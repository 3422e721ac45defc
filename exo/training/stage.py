"""One learner's part in one stage of a run: its bodies, its updates, and all that is needed to go on from them."""

from copy import deepcopy
from dataclasses import replace

import numpy as np

from exo.agents import nested, prefixed, under
from exo.envs.curriculum import FULL_TORQUE_AT, LATE_FROM
from exo.envs.env import WalkingEnv
from exo.envs.mentor import Mentor
from exo.evaluation.play.film import snapshot
from exo.recording.checkpoints import best_in
from exo.recording.migrations.checkpoints import upgraded
from exo.rl.checkpoint import Checkpoint
from exo.rl.distributed import ALONE, Team
from exo.rl.policy import MlpPolicy, Weights, fresh_weights
from exo.rl.ppo import Schedule
from exo.rl.rollout import Collector
from exo.rl.runner import Runner
from exo.setup.mismatch import orthosis_of, settings_of
from exo.setup.policies import Policies
from exo.setup.setup import SELECTION, TRAINING, Setup
from exo.training.envs import mean_rewards, scoring_env, training_env

SCRATCH = Schedule(std=(0.24, 0.06), lr_scale=(1.5, 0.2), critic_speedup=4.0, momentum_span=2.0)
"""Far from the optimum, longer steps pay. From a trained walker they only add noise."""
WARM = Schedule(std=(0.13, 0.07), lr_scale=(1.0, 0.2))
EVERYDAY_SCRATCH = replace(SCRATCH, std=(0.168, 0.042), teaching=(LATE_FROM, 0.9))
EVERYDAY_WARM, MENTORS_WEIGHT = replace(WARM, std=(0.09, 0.05)), 100.0
"""The same noise in a moment moves a soft body further."""
HELPED = replace(EVERYDAY_WARM, teacher_weight=MENTORS_WEIGHT / 2, teaching=(0.0, FULL_TORQUE_AT))
PATIENT = replace(HELPED, std=(0.075, 0.05), lr_scale=(1.0, 0.1), teaching=(0.0, 0.35), kl_scale=3.0)
"""A weak, soft body falls under more noise, and has far to go: so its steps are long beside that noise. A mentor
that stays longer holds it to a healthy gait, which it cannot walk."""
EXO = Schedule(std=(0.12, 0.06), lr_scale=(1.2, 0.2), adaptive_lr=False, teacher_weight=30.0)
PATIENTS_EXO = replace(EXO, std=(0.05, 0.025))
CLINICS_EXO = replace(EXO, std=(0.09, 0.05), lr_scale=(1.6, 0.2), rest_weight=60.0)
"""Among many patients the teacher's torque saves nothing. The saving is found by reward, which needs more noise."""
OF_A_CLINIC = ("population", "walker.knows_exam", "healthy_walker")
"""A walker with all these settings trained on a clinic's patients, past the healthy stage."""
LESSON_SAMPLES = (4_000_000, 2_000_000)
"""A clinic's stage may be long. Its curricula and teachers keep to the pace of one that is this long: from a healthy
walker, and from one that has adapted."""
SELECTION_EPISODES, SELECTION_S = 48, 6.0
SELECTIONS, MOST_UPDATES_BETWEEN_SELECTIONS = 4, 200


class Stage:
    """All conditions share their training seeds, so that they differ in the device alone."""

    def __init__(
        self, setup: Setup, name: str, start: Policies | None, scheduled: int, threads: int = 1, team: Team = ALONE
    ) -> None:
        config = setup.config
        self.setup, self.name, self.scheduled = setup, name, scheduled
        self.updates, self.update_samples = 0, config.ppo.bodies * config.ppo.horizon
        self.best: Policies | None = None
        self._before, self._settings = start.samples if start else 0, settings_of(setup, name)
        if start and name != "healthy":
            self._settings["healthy_walker"] = start.digest
        seed = (TRAINING, config.seed, name != "healthy")
        bodies = team.share_of(config.ppo.bodies)
        env = self.env = training_env(setup, name, start, team.own_stream(seed), bodies, threads)
        specs = {agent: env.spec(agent) for agent in env.task.periods}
        rng = np.random.default_rng([*seed, 0, 4])
        walker = start.walker_for(specs["walker"]) if start else fresh_weights(specs["walker"], config.ppo.hidden, rng)
        self._first: dict[str, Weights] = {"walker": walker}
        env.adapted = bool(start and setup.model.clinic and all(map(start.settings.get, OF_A_CLINIC)))
        affected = (env.bodies.tone < 1).any() or setup.model.findings or setup.model.clinic
        patient = bool(env.task.body.everyday and name != "healthy" and affected)
        driven = name == "assisted" and config.controller != "zero" and (patient or not env.coverage)
        self._new_frames = _new_frames(env, start, self._settings, driven)
        schedules = {"walker": _walkers_schedule(env, start, patient, bool(self._new_frames.any()))}
        self._mentor: Weights = {}
        if start and schedules["walker"].teacher_weight:
            self._follow(under("actor", walker), start.settings.get("walker.delay", 0.0))
        if "exo" in specs and "exo" not in env.policies:
            actor = under("actor", fresh_weights(specs["exo"], config.ppo.hidden, rng))
            self._first["exo"] = nested({"actor": actor, "critic": under("critic", walker)})
            taught = CLINICS_EXO if setup.model.clinic else PATIENTS_EXO if patient else EXO
            untaught = replace(EXO, teacher_weight=0.0, rest_weight=taught.rest_weight)
            schedules["exo"] = taught if config.exo.teacher else untaught
        schedules = {agent: schedule for agent, schedule in schedules.items() if agent not in env.policies}
        seconds = config.ppo.horizon * specs["walker"].period
        haste = (
            max(1.0, scheduled * self.update_samples / LESSON_SAMPLES[env.adapted])
            if setup.model.clinic and start
            else 1.0
        )
        self.runner = Runner(Collector(env), specs, schedules, config.ppo, seed, seconds, team, haste)
        self.runner.start_from(self._first)

    @property
    def samples(self) -> int:
        return self.updates * self.update_samples

    def update(self) -> dict[str, float]:
        progress, walker = min(1.0, self.updates / max(1, self.scheduled - 1)), self.runner.schedules.get("walker")
        if walker and walker.teacher_weight and progress >= walker.teaching[0] and not self._mentor:
            self._follow(deepcopy(under("actor", self.runner.weights()["walker"])), 0.0)
        row = self.runner.update(self.updates, progress)
        self.updates += 1
        return {"samples": self.samples} | row

    def step(self, last: bool, watched: bool) -> tuple[dict[str, float], list[dict]]:
        """An update's row and frames. The first learner alone films, and chooses the best policies."""
        first, frames = not self.runner.team.rank, list[dict]()
        self.env.on_step = (lambda env: frames.append(snapshot(env))) if first and watched else None
        row = self.update()
        if first and (last or self.selection_due()):
            row["selection_reward"] = self.select()
        return row, frames

    def policies(self) -> Policies:
        policies = Policies.of(self.env, self._first | self.runner.weights(), self._before + self.samples)
        return replace(policies, settings=self._settings)

    def selection_due(self) -> bool:
        """A few times in the second half of the schedule, when every curriculum has ended, and as often beyond it."""
        gap = min(max(8, self.scheduled // (2 * SELECTIONS)), MOST_UPDATES_BETWEEN_SELECTIONS)
        return 2 * self.updates > self.scheduled and (self.scheduled - self.updates) % gap == 0

    def select(self) -> float:
        """Score the present policies without noise, and keep them if they are the best so far."""
        policies, config = self.policies(), self.setup.config
        count, seconds = config.ppo.bodies, config.walker.episode_seconds
        if not self.setup.model.clinic:  # whose patients differ too much to be judged by a few, or by part of a walk
            count, seconds = min(SELECTION_EPISODES, count), self.setup.reference.playable(min(SELECTION_S, seconds))
        env = scoring_env(self.setup, self.name, policies, count, (SELECTION, config.seed), seconds)
        score = float(mean_rewards(env, seconds).mean())
        if self.best is None or score >= self.best.extra["score"]:
            self.best = replace(policies, extra={"score": score, "chosen_at": self.samples})
        self.best = replace(self.best, samples=policies.samples)
        return score

    def to_checkpoint(self) -> Checkpoint:
        present, best = self.policies().to_checkpoint(), self.best and self.best.to_checkpoint()
        arrays = present.arrays | nested({"trainer": self.runner.state_dict(), "best": best.arrays if best else {}})
        arrays |= prefixed("mentor", self._mentor)
        info = present.info | {"updates": self.updates, "best": best and best.info}
        return Checkpoint(deepcopy(arrays), info | {"learners": self.runner.team.size})  # the state's arrays are live

    def restore(self, checkpoint: Checkpoint) -> None:
        checkpoint = upgraded(checkpoint)
        if checkpoint.info["learners"] != self.runner.team.size:
            checkpoint = checkpoint.without("trainer.source")  # the bodies are shared out anew, in new episodes
        if orthosis_of(checkpoint.info.get("settings", {})) != orthosis_of(self._settings):
            checkpoint = checkpoint.without("trainer.source")  # its bodies wear something else, so they start anew
        self.updates = checkpoint.info["updates"]
        self.runner.start_from(Policies.from_checkpoint(checkpoint).weights)
        self.runner.load_state_dict(under("trainer", checkpoint.arrays))
        if not self._mentor and (mentor := under("mentor", checkpoint.arrays)):
            self._follow(mentor, 0.0)
        if not self.runner.team.rank and (best := best_in(checkpoint)):
            self.best = Policies.from_checkpoint(best)

    def _follow(self, actor: Weights, delay: float) -> None:
        self._mentor, steps = actor, round(delay / self.env.task.walker.timestep)
        self.env.mentor = Mentor(self.env, MlpPolicy(self.env.spec("walker"), actor), steps, self._new_frames)


def _new_frames(env: WalkingEnv, start: Policies | None, settings: dict, driven: bool) -> np.ndarray:
    """Those whose torque the mentor allows for. A healthy walker copes with a learning agent's by itself."""
    task, acting = env.task, np.zeros(len(env.bodies.mechanism.coordinates), bool)
    if start and task.everyday:
        own = len(task.device.coordinates) if task.device else 0
        acting[:own] = driven
        acting[own:] = any(start.settings.get(name) != x for name, x in settings.items() if name.startswith("wears."))
    return acting


def _walkers_schedule(env: WalkingEnv, start: Policies | None, patient: bool, new_torques: bool) -> Schedule:
    """An everyday walker has its former self for a mentor if it becomes impaired or late, or meets new torques."""
    if not env.task.everyday:
        return WARM if start else SCRATCH
    delay = env.task.walker.delay or 0
    later = delay > (start.settings.get("walker.delay", delay) if start else 0)
    if env.adapted and not (new_torques or later):
        return replace(PATIENT, teacher_weight=0.0)
    if (patient or new_torques) and not later:
        return PATIENT if patient else HELPED
    return replace(EVERYDAY_WARM if start else EVERYDAY_SCRATCH, teacher_weight=MENTORS_WEIGHT * later)
