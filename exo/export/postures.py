"""Searches, with an evolution strategy, for the still postures in which an exo agent gives the most torque.

A posture is a row of numbers. The first two are the pelvis's forward tilt and its lean to the right, and the body's
coordinates follow, all in degrees. Next is each moment or muscle's activity that the device senses, since a still
wearer can strain. The last says which feet are on the floor: only the left if it is below -1, only the right if it is
above 1, and otherwise both.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from exo.body.body import sideless
from exo.device.kernels import FIRST_JOINT_ANGLE, SOLE_HEIGHT
from exo.envs.env import WalkingEnv
from exo.export.agent import Agent

TILT = 0
"""The column of a posture that holds the pelvis's forward tilt."""
LEAN = 1
"""The column that holds the pelvis's lean to the right."""
FIRST_JOINT = 2
"""The column that holds the first of the body's coordinates."""
FEET = -1
"""The column that says which feet are on the floor."""

POPULATION = 256
"""How many postures are tried in each generation."""
GENERATIONS = 12
"""How many generations the search lasts."""
PARENTS_PER_MOTOR = 4
"""How many of the postures that give each motor its greatest torque are the parents of the next generation."""
FIRST_MUTATION_STD = 0.15
"""The standard deviation of a change to a posture in the first generation, as a share of each column's range."""
LAST_MUTATION_STD = 0.01
"""The same in the last generation."""
MUTATION_RATE = 0.5
"""The chance that each column changes. It is below 1 so that a posture can move along the edge of a trusted range."""
TILT_RANGE_DEG = (-30, 45)
"""The least and the greatest forward tilt of the pelvis that is tried."""
LEAN_RANGE_DEG = (-20, 20)
"""The least and the greatest lean of the pelvis that is tried."""
MOMENT_RANGE_NM = (-150, 150)
"""The least and the greatest moment that is tried at a joint whose moment is sensed."""
ACTIVITY_RANGE = (0, 1)
"""The same for a muscle that has an electrode."""
FEET_RANGE = (-2, 2)
"""The range of the last column, of which half stands on both feet."""
LIFTED_SOLE_M = 0.05
"""The height of the sole of a foot that is lifted."""
PLANTED_SOLE_M = -0.005
"""The height of the sole of a foot that presses into the floor."""
HOLD_S = 0.5
"""A posture is judged by the torque after this many seconds in it, which is before the guard takes that away."""


class Postures:
    """Holds an agent's wearer in still postures, to see what torque the agent gives."""

    def __init__(self, agent: Agent) -> None:
        body, device = agent.env.task.body, agent.env.task.device
        assert device
        self._agent = agent
        self._device = device
        self._coordinates = body.coordinate_names
        self._env = WalkingEnv(agent.env.task, POPULATION, (0,))  # it is only posed and read, and never stepped
        self._env.bodies.set_slope(np.zeros(POPULATION))
        joint_ranges = np.degrees([(coordinate.low, coordinate.high) for coordinate in body.coordinates])
        self._joints = slice(FIRST_JOINT, FIRST_JOINT + len(joint_ranges))
        efforts = {f"moment.{name}": MOMENT_RANGE_NM for name in device.moments}
        efforts |= {f"emg.{name}": ACTIVITY_RANGE for name in device.electrodes}
        self._effort_columns = {reading: column for column, reading in enumerate(efforts, self._joints.stop)}
        ranges = np.array([TILT_RANGE_DEG, LEAN_RANGE_DEG, *joint_ranges, *efforts.values(), FEET_RANGE])
        self._low, self._high = ranges.T

    def upright(self, degrees: dict[str, float]) -> np.ndarray:
        """Return one posture with a level pelvis and both feet on the floor, of shape (1, column).

        Args:
            degrees: The angles of some coordinates, by their names without a side. The other angles are 0.
        """
        posture = np.zeros((1, len(self._low)))
        posture[0, self._joints] = [degrees.get(sideless(name), 0.0) for name in self._coordinates]
        return posture

    def worst(self) -> np.ndarray:
        """Return the postures found to give the greatest torques, a row each, with the worst for each motor first."""
        rng = np.random.default_rng(0)
        shape = (POPULATION, len(self._low))
        # Most are drawn in towards standing upright, as the guard gives no torque far from what training saw.
        postures = rng.uniform(self._low, self._high, shape) * rng.random((POPULATION, 1))
        for std in np.geomspace(FIRST_MUTATION_STD, LAST_MUTATION_STD, GENERATIONS):
            torques = np.abs(self.held(postures, HOLD_S)[-1])
            ranking = np.argsort(-torques, axis=0)  # a column for each motor
            parents = postures[ranking[:PARENTS_PER_MOTOR].ravel()]
            mutations = rng.normal(0, std * (self._high - self._low), shape)
            mutations *= rng.random(shape) < MUTATION_RATE
            mutations[: len(parents)] = 0  # the parents themselves live on
            postures = np.clip(np.resize(parents, shape) + mutations, self._low, self._high)
        return parents

    def held(self, postures: np.ndarray, seconds: float) -> np.ndarray:
        """Return the torques of an agent that is switched on while its wearer holds each posture for so many seconds.

        The torques are in Nm, of shape (command, posture, motor). There may be up to `POPULATION` postures.
        """
        commands = max(1, round(seconds / self._agent.spec.period))
        readings = self._readings(postures)
        return self._agent.play(np.broadcast_to(readings, (commands, *readings.shape)))

    def in_words(self, posture: np.ndarray) -> str:
        """Describe one posture by the encoders' angles, the sensed efforts, the pelvis's lean, and any lifted foot."""
        device = self._device
        angles = dict(zip(self._coordinates, posture[self._joints], strict=True))
        phrases = [f"{name} {round(angles[name])}°" for name in device.encoders]
        phrases += [f"{reading} {posture[column]:.3g}" for reading, column in self._effort_columns.items()]
        phrases.append(f"the pelvis {round(posture[TILT])}° forward and {round(posture[LEAN])}° to the right")
        if device.foot_switches and abs(posture[FEET]) > 1:
            lifted_side = "left" if posture[FEET] > 0 else "right"
            phrases.append(f"the {lifted_side} foot lifted")
        return ", ".join(phrases)

    def _readings(self, postures: np.ndarray) -> np.ndarray:
        """Return what the sensors read after a long time in each posture, of shape (posture, sensor)."""
        physics = self._env.bodies.physics
        batch = np.resize(postures, (POPULATION, postures.shape[1]))  # repeated, so that every body has one
        pelvis = Rotation.from_euler("YX", batch[:, [TILT, LEAN]], degrees=True)
        physics.qpos[:, 3:FIRST_JOINT_ANGLE] = pelvis.as_quat(scalar_first=True)
        physics.qpos[:, FIRST_JOINT_ANGLE:] = np.radians(batch[:, self._joints])
        physics.qvel[:] = 0
        right_lifted = batch[:, FEET] < -1
        left_lifted = batch[:, FEET] > 1
        is_lifted = np.column_stack([right_lifted, left_lifted])
        physics.feet[..., SOLE_HEIGHT] = np.where(is_lifted, LIFTED_SOLE_M, PLANTED_SOLE_M)
        self._env.sense_afresh()
        readings = self._agent.readings(self._env)[: len(postures)]
        for index, sensor in enumerate(self._agent.sensors):
            if sensor.reading in self._effort_columns:
                readings[:, index] = postures[:, self._effort_columns[sensor.reading]]
        return readings
