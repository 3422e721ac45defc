"""A walker that knows more, and shows the learner what to do (learning by cheating; Chen et al. 2019).

It senses sooner; or it knows the torque that a device is about to give, and asks that much less of its muscles; or it
knows what a weak joint's servo no longer gives, and asks that much more.
Rewards alone hardly teach these. Copying a mentor's actions does, in under a million samples.
"""

from typing import TYPE_CHECKING

import numpy as np

from exo.agents import Arrays, Policy
from exo.device.kernels import TORQUE

if TYPE_CHECKING:
    from exo.envs.env import WalkingEnv


class Mentor:
    def __init__(self, env: "WalkingEnv", policy: Policy, delay_steps: int, new_frames: np.ndarray) -> None:
        """`new_frames` marks the frames of the env's mechanism that the policy has never worn."""
        self.delay_steps, self.new_frames, self._policy, self._env = delay_steps, new_frames, policy, env
        spec, mechanism, gains = env.spec("walker"), env.bodies.mechanism, env.control.packed.gains
        self._to_joints = np.eye(len(spec.outputs))[mechanism.packed.joints] * new_frames[:, None]
        self._nm_an_action = gains[0] * gains[2]

        def columns(term: str) -> np.ndarray:
            return np.equal.outer([f"{term}.{name}" for name in spec.outputs], spec.inputs) * spec.scales

        self._felt = columns("muscle_torque") - columns("device")
        self._acted = [columns(term) / self._nm_an_action[:, None] for term in ("last_action", "earlier_action")]
        self._acted_weakly = columns("lost_action") / self._nm_an_action[:, None]
        self._late = round(delay_steps / env.task.periods["walker"])
        self._torques = np.zeros((max(self._late, 1) + 1, env.count, len(spec.outputs)))
        """Of those frames, as each of the last actions began, newest first."""
        self._lost = np.zeros_like(self._torques)
        """The same of the servo's feedback."""
        self._action = np.zeros(self._torques.shape[1:])

    def watch(self, observation: np.ndarray) -> None:
        """Before each of the walker's actions. It sees what it would have, had its own muscles made those torques."""
        torques, lost = self._torques, self._lost
        for past, present in ((torques, self._torque()), (lost, self._lost_feedback())):
            past[1:], past[0] = past[:-1].copy(), present
            past[:, self._env.episodes.age == 0] = 0
        seen = observation + torques[self._late] @ self._felt
        for back, columns in enumerate(self._acted):
            seen += (torques[back] - lost[back]) @ columns
        seen += ((1 - self._env.bodies.tone) * (torques[0] - lost[0])) @ self._acted_weakly
        self._action[:] = self._policy.act(seen.astype(np.float32))

    def advice(self) -> np.ndarray:
        """What it would have done in place of the action that has just ended. Muscles lag, so it allows for the end."""
        return self._action - np.nan_to_num(self._torque() - self._lost_feedback()) / self._nm_an_action

    def arrays(self) -> Arrays:
        return {"helped": self._torques, "lost": self._lost}

    def _lost_feedback(self) -> np.ndarray:
        """What the servo would add at a healthy tone. A walker that has adapted already makes up for it."""
        command, bodies = self._env.command, self._env.bodies
        target, (stiffness, damping, _, follows) = command.target(), self._env.control.packed.gains
        gap = follows * target.angles - bodies.physics.qpos[:, 7:]
        lag = follows * target.speeds * (command.rate / command.tempo)[:, None] - bodies.physics.qvel[:, 6:]
        lost = np.maximum(1 - bodies.tone, 0) * (not self._env.adapted)
        return lost * (stiffness * gap + damping * lag * self._env.control.packed.sizes[:, 1:])

    def _torque(self) -> np.ndarray:
        """In proportion to each patient's size."""
        return self._env.bodies.mechanism.state[..., TORQUE] @ self._to_joints / self._env.control.packed.sizes[:, :1]
