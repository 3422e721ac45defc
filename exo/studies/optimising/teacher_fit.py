"""Fit a written controller's parameters to the teacher that a learning exo agent starts by copying.

The teacher gives a share of the joint moment that the walker needs, and all that the patient's weakness has taken.
Fitting to it gives a written controller the same head start as the agent, so that the two can be compared fairly.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from exo.device.controllers.parameters import ControllerParameters
from exo.device.controllers.policy import ControllerPolicy
from exo.envs.curriculum import Curriculum
from exo.envs.env import WalkingEnv
from exo.setup.controllers import build, declared_parameters
from exo.setup.policies import Policies
from exo.setup.setup import TRAINING, Setup
from exo.training.envs import scoring_env

EPISODES = 16
"""How many episodes of the teacher are recorded."""
SECONDS = 5.0
"""The length of each."""
TEACHING_STREAM = 3
"""The last number of their random stream. It keeps them apart from those of training and of a search."""
DIFFERENCE_STEP = 0.02
"""The step of the finite differences, as a share of each parameter's `std`."""
COST_TOLERANCE = 1e-4
"""The fit ends when a step lowers the sum of the squared errors by less than this share of it."""


class Demonstration(NamedTuple):
    """What the device sensed and what the teacher asked for, at each of the device's commands in each episode."""

    observations: np.ndarray
    """The sensors' readings, of shape (commands, episodes, inputs)."""
    actions: np.ndarray
    """The teacher's actions, of shape (commands, episodes, motors)."""
    upright: np.ndarray
    """Whether the episode was still going, of shape (commands, episodes)."""


def taught(setup: Setup, healthy: Policies) -> tuple[ControllerParameters, int]:
    """Fit the setup's controller to the teacher by least squares, starting from its parameters' defaults.

    Args:
        setup: The patient, the device and the controller.
        healthy: A healthy walker, whose gait the teacher is recorded on.

    Returns:
        The fitted parameters, and the samples that were simulated for them.
    """
    config = setup.config
    env = scoring_env(setup, "assisted", healthy, EPISODES, (TRAINING, config.seed, TEACHING_STREAM), SECONDS)
    teacher = _record_teacher(env)
    spec = env.spec("exo")
    parameters = declared_parameters(config, setup.device)
    rows = [(parameter.default, parameter.low, parameter.high, parameter.std) for parameter in parameters.values()]
    defaults, low, high, scales = np.array(rows).T

    # In a replay no motor does any work, so a stated power would only drive the scale to its limit.
    unscaled = replace(setup.device, control=replace(setup.device.control, power=None))

    def errors(candidates: np.ndarray) -> np.ndarray:
        """Return the controller's actions less the teacher's, with a row for each row of parameters' values.

        The recorded readings are replayed to all the candidates as one batch, so nothing more is simulated.
        """
        count = len(candidates)
        values = dict(zip(parameters, np.repeat(candidates, EPISODES, 0).T, strict=True))
        masses = np.tile(env.bodies.masses(), count)
        policy = ControllerPolicy(build(config, unscaled, setup.model.body), values, spec, lambda: masses)
        actions = np.array([policy.act(np.tile(readings, (count, 1))) for readings in teacher.observations])
        by_candidate = actions.reshape(len(teacher.observations), count, EPISODES, -1).swapaxes(0, 1)
        return (by_candidate - teacher.actions)[:, teacher.upright].reshape(count, -1)

    def jacobian(values: np.ndarray) -> np.ndarray:
        """Return the slope of each error in each parameter, by forward differences, or backward ones at a bound."""
        steps = DIFFERENCE_STEP * scales
        steps = np.where(values + steps > high, -steps, steps)
        all_errors = errors(np.vstack([values, values + np.diag(steps)]))
        return (all_errors[1:] - all_errors[0]).T / steps

    fit = least_squares(
        lambda values: errors(values[None])[0], defaults, jacobian, (low, high), x_scale=scales, ftol=COST_TOLERANCE
    )
    fitted = dict(zip(parameters, fit.x.round(4).tolist(), strict=True))
    samples = EPISODES * int(env.tick) // env.task.periods["walker"]
    return ControllerParameters(config.controller, fitted), samples


def _record_teacher(env: WalkingEnv) -> Demonstration:
    """Walk at full strength with the motors off, and record what the teacher would give the patient in that gait."""
    del env.policies["exo"]
    bodies = env.bodies
    patients_strength = bodies.strength.copy()
    bodies.follow(Curriculum(reserve=1.0))
    full_strength = bodies.strength.copy()

    observations, actions, ended = [], [], []
    for _ in range(env.task.ticks(SECONDS) // env.task.periods["exo"]):
        observations.append(env.observe("exo")[0])
        env.advance()
        while "exo" not in env.due():
            env.advance()
        bodies.strength[:] = patients_strength  # only for the moment in which the teacher reads it
        transition = env.transition("exo")
        bodies.strength[:] = full_strength
        actions.append(transition.teacher_action)
        ended.append(transition.done)
    upright = np.cumsum(ended, 0) == 0

    # A command takes effect late, so each reading is paired with what the teacher asks for that much later.
    lead_steps = env.spec("exo").lead_steps
    readings = np.array(observations[: len(actions) - lead_steps])
    return Demonstration(readings, np.array(actions[lead_steps:]), upright[lead_steps:])
