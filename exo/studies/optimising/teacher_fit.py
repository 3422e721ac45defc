"""Give a fixed controller the learned agent's head start: fit its parameters to the same teacher."""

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

EPISODES, SECONDS = 16, 5.0
TEACHING_STREAM = 3
NUDGE = 0.02
"""Of a parameter's step, for finite differences."""


def taught(setup: Setup, healthy: Policies) -> tuple[ControllerParameters, int]:
    """The least-squares fit from the declared defaults, and the samples that it took."""
    config = setup.config
    env = scoring_env(setup, "assisted", healthy, EPISODES, (TRAINING, config.seed, TEACHING_STREAM), SECONDS)
    observations, wanted, valid = _watch(env)
    declared, spec = declared_parameters(config, setup.device), env.spec("exo")
    start, low, high, steps = np.array([(each.default, each.low, each.high, each.std) for each in declared.values()]).T

    def errors(points: np.ndarray) -> np.ndarray:
        """A row a point. The recorded sensors are replayed, so nothing more is simulated."""
        values = dict(zip(declared, np.repeat(points, EPISODES, 0).T, strict=True))
        masses = np.tile(env.bodies.masses(), len(points))
        policy = ControllerPolicy(build(config, setup.device), values, spec, lambda: masses)
        actions = np.array([policy.act(np.tile(each, (len(points), 1))) for each in observations])
        actions = actions.reshape(len(observations), len(points), EPISODES, -1).swapaxes(0, 1)
        return (actions - wanted)[:, valid].reshape(len(points), -1)

    def slopes(point: np.ndarray) -> np.ndarray:
        nudges = NUDGE * steps * np.where(point + NUDGE * steps > high, -1, 1)
        rows = errors(np.vstack([point, point + np.diag(nudges)]))
        return (rows[1:] - rows[0]).T / nudges

    fit = least_squares(lambda point: errors(point[None])[0], start, slopes, (low, high), x_scale=steps, ftol=1e-4)
    values = dict(zip(declared, fit.x.round(4).tolist(), strict=True))
    return ControllerParameters(config.controller, values), EPISODES * int(env.tick) // env.task.periods["walker"]


def _watch(env: WalkingEnv) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sensors, the teacher's actions, and who has not fallen, over (command, body).

    The walker has its full strength and the motors are off, while the teacher makes up for the patient's weakness.
    """
    del env.policies["exo"]
    bodies, weak = env.bodies, env.bodies.strength.copy()
    bodies.follow(Curriculum(severity=0.0))
    full, lead = bodies.strength.copy(), env.spec("exo").lead_steps
    observations, wanted, ended = [], [], []
    for _ in range(env.task.ticks(SECONDS) // env.task.periods["exo"]):
        observations.append(env.observe("exo")[0])
        env.advance()
        while "exo" not in env.due():
            env.advance()
        bodies.strength[:] = weak
        transition = env.transition("exo")
        bodies.strength[:] = full
        wanted.append(transition.teacher_action)
        ended.append(transition.done)
    upright = np.cumsum(ended, 0) == 0
    return np.array(observations[: len(wanted) - lead]), np.array(wanted[lead:]), upright[lead:]
