"""A batch of episodes in which the walker and the exo agent act, each at its own rate, counted in physics ticks."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from exo.agents import AgentSpec, Outcome, Script, prefixed, under
from exo.envs import observations
from exo.envs.bodies import Bodies, Curriculum
from exo.envs.episodes import Episodes
from exo.envs.judge import Judge
from exo.envs.ledger import Ledger
from exo.envs.rewards import EXO_REWARDS
from exo.envs.task import Task
from exo.envs.teacher import Teacher
from exo.sim.physics import Backend
from exo.sim.twin import Twin

FIRST_SEVERITY, FULL_SEVERITY_AT = 0.3, 0.25
"""A healthy policy put straight into a weak body always falls, so a stage's first quarter weakens it."""
HELP_ENDS_AT = 0.5
FIRST_STRICTNESS = 0.15


class World:
    """An `Environment`. An agent with an entry in `scripts` acts by itself; the others are learners."""

    def __init__(
        self, task: Task, count: int, stream: tuple[int, ...], threads: int = 1, *, measured: bool = False,
        push: float = 0.0, backend: Backend = Twin,
    ) -> None:  # fmt: skip
        self.task, self.count, self.rng = task, count, np.random.default_rng([*stream, 0, 5])
        self.scripts: dict[str, Script] = {}
        self.periods = {"walker": task.ticks(1 / task.walker.frequency)}
        self._rewards = {"walker": task.reward}
        self.bodies = Bodies(task, count, backend, threads, measured)
        if task.device:
            self.periods["exo"] = task.ticks(1 / task.device.frequency)
            self._rewards["exo"] = EXO_REWARDS.get(task.device.reward, task.reward)
        self.tick = np.zeros((), int)
        self.episodes = Episodes(self.bodies, stream, push)
        self.failed, self.ended = np.zeros((2, count), bool)
        """Who failed, and whose episode ended in any way, in the last tick."""
        self.watcher: Callable[[World], None] | None = None
        """Called after each of the walker's steps."""
        self.lenient = False
        """Whether the penalties fade in. A walker that cannot yet stand learns sooner without them."""
        self._strictness = 1.0
        self.observe_falls = False
        """Whether an outcome holds the final observation of a fall too. PPO needs only that of a time-out."""
        self.terms: dict[str, np.ndarray] = {}
        """The walker's latest reward, term by term."""
        self.rewards: dict[str, np.ndarray] = {}
        """Each agent's latest reward."""
        self.squared_error = np.zeros(count)
        self._judge = Judge(self.bodies, self.periods["walker"] * task.walker.timestep)
        self._teacher = Teacher(self.bodies) if task.device else None
        self._ledgers: dict[str, Ledger] = {}
        self._log: dict[str, list[np.ndarray]] = defaultdict(list)
        self._seen: np.ndarray | None = None
        self.reset(self.bodies.everyone)
        self._specs = {agent: self._describe(agent) for agent in self.periods}
        self._ledgers = {agent: Ledger(count, spec) for agent, spec in self._specs.items()}

    def reset(self, ids: np.ndarray) -> None:
        """Put these bodies into new episodes, with nothing left of the last ones."""
        self._begin(ids)
        for ledger in self._ledgers.values():
            ledger.clear(ids)
        if self._teacher:
            self._teacher.demand[ids] = 0

    def restart(self, first_episode: int) -> None:
        """Put the clock back to 0, and every body into a new episode, numbered on from this one."""
        self.tick[...], self.episodes.begun[...] = 0, first_episode
        self.reset(self.bodies.everyone)

    def _begin(self, ids: np.ndarray) -> None:
        """The ledgers keep how the last episodes ended, until their agents have been told."""
        self.episodes.begin(ids)
        self._judge.reset(ids)
        self._seen = None
        for script in self.scripts.values():
            script.reset(ids)

    def spec(self, agent: str) -> AgentSpec:
        return self._specs[agent]

    def _describe(self, agent: str) -> AgentSpec:
        device, period = self.bodies.device, self.periods[agent] * self.task.walker.timestep
        critic_inputs = self.observe("walker")[1].shape[1]
        if agent == "exo" and device:
            spec = observations.describe(observations.exo_terms(self.bodies), device.coordinates, critic_inputs, period)
            settings = device.settings
            return replace(spec, lead_steps=round(settings.lag / period), action_scale=settings.action_scale)
        terms = observations.walker_terms(self.bodies)
        return observations.describe(terms, self.task.body.coordinate_names, critic_inputs, period)

    def due(self) -> list[str]:
        return [agent for agent in self._acting() if agent not in self.scripts]

    def observe(self, agent: str) -> tuple[np.ndarray, np.ndarray]:
        if self._seen is None:
            self._seen = observations.join(observations.walker_terms(self.bodies))
        return self._seen if agent == "walker" else observations.join(observations.exo_terms(self.bodies)), self._seen

    def act(self, agent: str, action: np.ndarray) -> None:
        """The walker's action offsets the reference pose. The exo agent's is a torque, in `action_scale` Nm."""
        if agent == "exo" and (device := self.bodies.device):
            limit = device.settings.max_torque
            device.command[:] = np.clip(action * device.settings.action_scale, -limit, limit)
        else:
            self.bodies.act(action, self.rng)

    def advance(self) -> float:
        start = int(self.tick)
        while self.tick == start or not self._acting():
            self.step()
            self.settle()
        return (int(self.tick) - start) * self.task.walker.timestep

    def step(self) -> None:
        """One tick of physics. Call `settle` next."""
        for agent in self._acting():
            if script := self.scripts.get(agent):
                self.act(agent, script.act(self.observe(agent)[0]))
        self.episodes.tick()
        self.bodies.step(self.rng)
        if self._teacher and "exo" not in self.scripts:
            self._teacher.watch()
        self.tick += 1
        self._seen = None

    def settle(self) -> None:
        """After each of the walker's steps, pay the rewards and restart the episodes that have ended."""
        self.failed[:] = self.ended[:] = False
        if not self._acting():
            return
        diverged = self._judge.diverged()
        ledgers = {agent: ledger for agent, ledger in self._ledgers.items() if agent not in self.scripts}
        for ledger in ledgers.values():
            ledger.void(diverged)
        if "walker" not in self._acting():
            return
        with np.errstate(invalid="ignore", over="ignore"):
            self.bodies.keep_pace(self.periods["walker"] * self.task.walker.timestep)
            rewards = self.score(diverged)
            self._judge.remember()
        if self.watcher is not None:
            self.watcher(self)
        self.ended[:] = self.failed | self.episodes.over(int(self.tick))
        for agent, ledger in ledgers.items():
            ledger.credit(rewards[agent])
            watched = self.ended if self.observe_falls else self.ended & ~self.failed
            ledger.end(self.ended, ~self.failed, self.observe(agent) if watched.any() else None)
        if ledgers:
            counts = {"falls": self.failed & ~diverged, "diverged": diverged}
            for name, values in (prefixed("reward", self.terms) | counts).items():
                self._log[name].append(values)
        if self.ended.any():
            self.episodes.note_failures(self.failed)
            self._begin(np.flatnonzero(self.ended))

    def score(self, diverged: np.ndarray | bool = False) -> Mapping[str, np.ndarray]:
        """Judge the present state, and give each agent's reward."""
        names = {name for reward in self._rewards.values() for name in reward.weights}
        with np.errstate(invalid="ignore", over="ignore"):
            costs, fallen, self.squared_error = self._judge.assess(names)
        strayed = self.squared_error > np.radians(self.task.walker.max_error or np.inf) ** 2
        self.failed[:] = fallen | strayed | diverged
        terms = {agent: reward.terms(costs, self._strictness) for agent, reward in self._rewards.items()}
        totals = self.rewards = {agent: each["total"] * ~self.failed for agent, each in terms.items()}
        self.terms = terms["walker"] | {"total": totals["walker"]}
        return totals

    def outcome(self, agent: str) -> Outcome:
        outcome = self._ledgers[agent].close()
        if agent == "exo" and self._teacher:
            outcome.lesson[:] = self._teacher.lesson(self.periods[agent])
        return outcome

    def set_progress(self, share: float) -> None:
        settings, fading = self.task.walker, max(0.0, 1 - share / HELP_ENDS_AT)
        self._strictness = 1 - self.lenient * (1 - FIRST_STRICTNESS) * min(1.0, 2 * fading)
        severity = min(1.0, FIRST_SEVERITY + (1 - FIRST_SEVERITY) * share / FULL_SEVERITY_AT)
        self.bodies.follow(
            Curriculum(severity, 1 + (settings.early_strength - 1) * fading, settings.early_support * fading)
        )
        self._seen = None

    def statistics(self) -> dict[str, float]:
        log = {name: np.array(rows) for name, rows in self._log.items()}
        self._log.clear()
        if not log:
            return {}
        each = log.pop("reward.total").mean(0)
        bounds = {"reward_min": float(each.min()), "reward_mean": float(each.mean()), "reward_max": float(each.max())}
        return bounds | {
            name: int(rows.sum()) if rows.dtype == bool else float(rows.mean()) for name, rows in log.items()
        }

    def state(self) -> dict[str, np.ndarray]:
        return prefixed("bodies", self.bodies.arrays()) | self._arrays()

    def restore(self, state: dict[str, np.ndarray]) -> None:
        self.bodies.restore(under("bodies", state))
        for name, array in self._arrays().items():
            array[...] = state[name]
        self._seen = None

    def _arrays(self) -> dict[str, np.ndarray]:
        arrays = {"tick": self.tick} | ({"demand": self._teacher.demand} if self._teacher else {})
        arrays |= prefixed("episodes", self.episodes.arrays()) | prefixed("judge", self._judge.arrays())
        for agent, ledger in self._ledgers.items():
            arrays |= prefixed(f"ledger.{agent}", ledger.arrays())
        for agent, script in self.scripts.items():
            arrays |= prefixed(f"script.{agent}", script.arrays())
        return arrays

    def _acting(self) -> list[str]:
        tick = int(self.tick)
        return [agent for agent, period in self.periods.items() if tick % period == 0]
