"""What an exported agent does when its wearer is not walking, or a sensor fails. Readings are played to it, so
nothing moves in answer to its torques."""

import warnings

import numpy as np
import pandas as pd

from exo.body.body import sideless
from exo.experiment.export.agent import Agent

WALK_S, BEFORE_S, SETTLING_S = 3.5, 1.5, 0.5
"""It walks, and from `BEFORE_S` on something else happens. The torques count once it has had time to settle."""
HARMLESS_NM = 2.0
POSES = {"standing still": {}, "sitting": {"hip_flexion": 90.0, "knee_angle": 90.0}}


def off_duty(agent: Agent) -> pd.DataFrame:
    """The greatest Nm, with a row a situation and a column a motor. A failure is that of each sensor in turn."""
    walk, readings = _walk(agent), [sensor.reading for sensor in agent.sensors]
    first = round(BEFORE_S / agent.policy.spec.period)
    ticks = agent.env.task.periods["exo"] * (np.arange(len(walk)) - first)
    since = ticks[:, None] >= [agent.age(sensor) for sensor in agent.sensors]  # an older frame learns of it later

    def failing(value: np.ndarray) -> list[np.ndarray]:
        sensors = dict.fromkeys(_sensor_of(name) for name in readings if not name.startswith("last_command."))
        struck = [since & [_sensor_of(name) == sensor for name in readings] for sensor in sensors]
        return [np.where(own[:, None], value, walk) for own in struck] or [walk]

    situations = {"walking": [walk]}
    situations |= {name: [np.where(since[:, None], _posed(agent, pose), walk)] for name, pose in POSES.items()}
    situations["a frozen sensor"] = failing(walk[first][:, [readings.index(name) for name in readings]])
    situations["a lost sensor"] = failing(np.full(1, np.nan))
    settled = first + round(SETTLING_S / agent.policy.spec.period)
    peaks = {name: np.abs(_played(agent, np.hstack(own))[settled:]).max((0, 1)) for name, own in situations.items()}
    return pd.DataFrame.from_dict(peaks, orient="index", columns=list(agent.policy.spec.outputs))


def warn_of_torques(table: pd.DataFrame, agent: Agent) -> None:
    peaks = table.drop("walking").max(axis=1)
    if said := [f"{peak:.1f} Nm with {name}" for name, peak in peaks.items() if peak > HARMLESS_NM]:
        words = ", ".join(said).replace("with s", "s")
        warnings.warn(f"The agent gives more than {HARMLESS_NM:g} Nm where it should give none: {words}.", stacklevel=1)
    sensed = {sensor.name for sensor in agent.sensors}
    if blind := [name for name in table if f"angle.{name}" not in sensed]:
        warnings.warn(f"With no encoder at {', '.join(blind)}, the guard cannot see its range end.", stacklevel=1)


def _sensor_of(reading: str) -> str:
    """An encoder's angle and speed fail together, as do all of an IMU's readings."""
    kind, _, label = reading.partition(".")
    if kind.endswith(("up", "gyroscope")):
        return f"imu {kind.rpartition('_')[0]}{label.removeprefix(sideless(label))}"
    return label if kind in ("angle", "speed") else reading


def _walk(agent: Agent) -> np.ndarray:
    """(command, body, sensor)."""
    env, rows = agent.env, []
    env.restart(0)
    while env.tick < env.task.ticks(WALK_S):
        if not env.tick % env.task.periods["exo"]:
            rows.append(_readings(agent))
        env.advance()
    return np.array(rows)


def _posed(agent: Agent, degrees: dict[str, float]) -> np.ndarray:
    """(body, sensor), at rest with the pelvis upright and both feet on the floor."""
    env, physics = agent.env, agent.env.bodies.physics
    env.restart(0)
    env.bodies.set_slope(np.zeros(env.count))
    angles = [degrees.get(sideless(name), 0.0) for name in env.task.body.coordinate_names]
    physics.qpos[:, 3:], physics.qvel[:], physics.feet[..., 3] = [1, 0, 0, 0, *np.radians(angles)], 0, -0.005
    env.sense_afresh()
    return _readings(agent)


def _readings(agent: Agent) -> np.ndarray:
    return agent.policy.guard.readings(agent.env.observe("exo")[0], agent.env.bodies.device_command)


def _played(agent: Agent, readings: np.ndarray) -> np.ndarray:
    """Its torques, each of which is the next reading's last command."""
    torques = [np.zeros((readings.shape[1], len(agent.policy.spec.outputs)))]
    for rows in readings.copy():
        rows[:, agent.policy.guard.last_commands] = torques[-1]
        torques.append(agent.torques(rows))
    return np.array(torques[1:])
