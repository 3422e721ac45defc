"""A trained walker that knows more than the learner, and shows it what to do (Chen et al. 2019, learning by cheating).

The mentor knows up to three things more. It senses sooner. It knows the torque that a new device is about to give, and
asks that much less of its muscles. And it knows the feedback that weakness has taken from a joint's servo, and asks
that much more. Rewards alone hardly teach these. Copying a mentor's actions does, in under a million samples.
"""

import numpy as np

from exo.agents import AgentSpec, Arrays, Policy
from exo.device.kernels import TORQUE
from exo.envs.bodies import Bodies
from exo.envs.commands import MotionCommand
from exo.envs.kernels import FIRST_ANGLE, FIRST_SPEED, MOMENT_SCALE, TIME_SCALE, Servo


class Mentor:
    """Watches a batch of walkers, and says after each action what it would have done in its place."""

    is_heeded = True
    """Whether the learner still copies it. Once that has ended, it need not watch."""

    def __init__(
        self,
        policy: Policy,
        delay_steps: int,
        new_frames: np.ndarray,
        *,
        adapted: bool,
        spec: AgentSpec,
        bodies: Bodies,
        command: MotionCommand,
        servo: Servo,
    ) -> None:
        """Make a mentor for the walkers of one environment.

        Args:
            policy: The mentor's own actor.
            delay_steps: How late it senses, in physics steps.
            new_frames: For each frame of the mechanism, which is the part of a device that spans one joint, whether
                the policy has never worn it.
            adapted: Whether the policy already makes up for the feedback that weakness takes.
            spec: The walker's inputs and outputs.
            bodies: The walkers' physics and devices.
            command: The motion that they follow.
            servo: Their PD control.
        """
        self.delay_steps = delay_steps
        self.new_frames = new_frames
        self._policy = policy
        self._adapted = adapted
        self._bodies = bodies
        self._command = command
        self._servo = servo

        stiffness, _, reach, _ = servo.gains
        self._nm_an_action = stiffness * reach
        self._new_frames_to_joints = np.eye(len(spec.outputs))[bodies.mechanism.packed.joints] * new_frames[:, None]

        # Each of these matrices turns a torque at each joint into the change that it makes to an observation.
        nm_an_action = self._nm_an_action[:, None]
        self._as_muscle_torque = _inputs_of("muscle_torque", spec) - _inputs_of("device", spec)
        self._as_past_actions = [_inputs_of(term, spec) / nm_an_action for term in ("last_action", "earlier_action")]
        self._as_lost_action = _inputs_of("lost_action", spec) / nm_an_action

        self._delay_actions = round(delay_steps / bodies.task.periods["walker"])
        shape = (len(bodies.everyone), len(spec.outputs))
        self._past_torques = np.zeros((max(self._delay_actions, 1) + 1, *shape))
        """The new frames' torques as each of the last actions began, newest first."""
        self._past_lost = np.zeros_like(self._past_torques)
        """The feedback that weakness had taken at those times."""
        self._action = np.zeros(shape)

    def watch(self, observation: np.ndarray, is_starting: np.ndarray) -> None:
        """Choose the mentor's own action, just before the walkers take theirs.

        It is shown what a healthy walker would have seen, had its own muscles made the new frames' torques.

        Args:
            observation: The walker's observation, sensed with the mentor's delay.
            is_starting: Whether this is the first action of each walker's episode.
        """
        torques = self._past_torques
        lost = self._past_lost
        for past, present in ((torques, self._new_torque()), (lost, self._lost_feedback())):
            past[1:] = past[:-1].copy()
            past[0] = present
            past[:, is_starting] = 0
        imagined = observation + torques[self._delay_actions] @ self._as_muscle_torque
        for actions_ago, as_action in enumerate(self._as_past_actions):
            imagined += (torques[actions_ago] - lost[actions_ago]) @ as_action
        imagined += ((1 - self._bodies.tone) * (torques[0] - lost[0])) @ self._as_lost_action
        self._action[:] = self._policy.act(imagined.astype(np.float32))

    def advice(self) -> np.ndarray:
        """Return what the mentor would have done in place of the action that has just ended, as (walker, coordinate).

        Muscles lag, so it allows for the torques as they are at that action's end.
        """
        return self._action - np.nan_to_num(self._new_torque() - self._lost_feedback()) / self._nm_an_action

    def arrays(self) -> Arrays:
        """Return the live arrays that a checkpoint stores, under their stored names."""
        return {"helped": self._past_torques, "lost": self._past_lost}

    def _lost_feedback(self) -> np.ndarray:
        """Return the moments that the servo would add at a healthy tone, in Nm at the body's size."""
        if self._adapted:
            return np.zeros_like(self._action)
        command = self._command
        physics = self._bodies.physics
        target = command.target()
        stiffness, damping, _, follows = self._servo.gains
        angle_error = follows * target.angles - physics.qpos[:, FIRST_ANGLE:]
        speed_error = follows * target.speeds * (command.rate / command.tempo)[:, None] - physics.qvel[:, FIRST_SPEED:]
        feedback = stiffness * angle_error + damping * speed_error * self._servo.sizes[:, TIME_SCALE, None]
        return np.maximum(1 - self._bodies.tone, 0) * feedback

    def _new_torque(self) -> np.ndarray:
        """Return the torque that the new frames put on each joint, in Nm at the body's size."""
        torques = self._bodies.mechanism.state[..., TORQUE] @ self._new_frames_to_joints
        return torques / self._servo.sizes[:, MOMENT_SCALE, None]


def _inputs_of(term: str, spec: AgentSpec) -> np.ndarray:
    """Return a matrix of (joint, input) that puts a value for each joint into this term's inputs, at their scales."""
    return np.equal.outer([f"{term}.{name}" for name in spec.outputs], spec.inputs) * spec.scales
