"""What an exported agent does when its wearer is not walking, or a sensor fails. Readings are played to it, so
nothing moves in answer to its torques."""

import math
import warnings

import numpy as np
import pandas as pd

from exo.body.body import sideless
from exo.export.agent import Agent
from exo.export.postures import Postures

WALK_S, BEFORE_S, SETTLING_S = 3.5, 1.5, 0.5
"""It walks, and from `BEFORE_S` on a sensor fails. The torques count once it has had time to settle."""
STILL_FOR_S = 2.0
"""How long a posture is held once the guard has had time to take the torque away."""
HARMLESS_NM = 2.0
SITTING = {"hip_flexion": 90.0, "knee_angle": 90.0}
ON_DUTY = ["walking", "coming to rest"]


def off_duty(agent: Agent) -> pd.DataFrame:
    """The greatest Nm, with a row a situation and a column a motor. `attrs["posture"]` words the worst still one.

    `coming to rest` is the worst still posture before the guard acts, and `standing still` is the worst after it.
    A failure is that of each sensor in turn.
    """
    period, guard, postures = agent.policy.spec.period, agent.policy.guard, Postures(agent)
    worst = postures.worst()
    faded = round(guard.stillness.seconds / period) + math.ceil(np.abs(guard.limits).max() / guard.fade_step)
    held = np.abs(postures.held(np.vstack([worst, postures.upright(SITTING)]), faded * period + STILL_FOR_S))
    walking, *failures = _walking_and_failing(agent).items()
    torques = {"coming to rest": held[:faded, :-1], "standing still": held[faded:, :-1], "sitting": held[faded:, -1:]}
    peaks = {name: own.max((0, 1)) for name, own in (walking, *torques.items(), *failures)}
    table = pd.DataFrame.from_dict(peaks, orient="index", columns=list(agent.policy.spec.outputs))
    table.attrs["posture"] = postures.in_words(worst[held[:, :-1].max((0, 2)).argmax()])
    return table


def still_in_words(table: pd.DataFrame, agent: Agent) -> str:
    """Say what the agent gives to a wearer who is still, from the table of `off_duty`."""
    found = f"The worst still posture found gives {table.loc['coming to rest'].max():.1f} Nm: {table.attrs['posture']}."
    if table.loc["standing still"].max() > 0:
        return f"{found} It lasts for as long as the wearer stands so."
    return f"{found} The guard fades it to 0 after {agent.policy.guard.stillness.seconds:g} s."


def warn_of_torques(table: pd.DataFrame, agent: Agent) -> None:
    wanted = ["standing still"] if agent.description()["help_in_standing"] else []
    peaks = table.drop(ON_DUTY + wanted).max(axis=1)
    if said := [f"{peak:.1f} Nm with {name}" for name, peak in peaks.items() if peak > HARMLESS_NM]:
        words = ", ".join(said).replace("with s", "s")
        warnings.warn(f"The agent gives more than {HARMLESS_NM:g} Nm where it should give none: {words}.", stacklevel=1)
    sensed = {sensor.name for sensor in agent.sensors}
    if blind := [name for name in table if f"angle.{name}" not in sensed]:
        warnings.warn(f"With no encoder at {', '.join(blind)}, the guard cannot see its range end.", stacklevel=1)


def _walking_and_failing(agent: Agent) -> dict[str, np.ndarray]:
    """The size of each torque, as (command, body, motor), in a walk and in that walk with a sensor that has failed."""
    walk, readings = _walk(agent), [sensor.reading for sensor in agent.sensors]
    first = round(BEFORE_S / agent.policy.spec.period)
    ticks = agent.env.task.periods["exo"] * (np.arange(len(walk)) - first)
    since = ticks[:, None] >= [agent.age(sensor) for sensor in agent.sensors]  # an older frame learns of it later

    def failing(value: np.ndarray) -> list[np.ndarray]:
        sensors = dict.fromkeys(_sensor_of(name) for name in readings if not name.startswith("last_command."))
        struck = [since & [_sensor_of(name) == sensor for name in readings] for sensor in sensors]
        return [np.where(own[:, None], value, walk) for own in struck] or [walk]

    situations = {"walking": [walk]}
    situations["a frozen sensor"] = failing(walk[first][:, [readings.index(name) for name in readings]])
    situations["a lost sensor"] = failing(np.full(1, np.nan))
    settled = first + round(SETTLING_S / agent.policy.spec.period)
    return {name: np.abs(agent.play(np.hstack(own))[settled:]) for name, own in situations.items()}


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
            rows.append(agent.readings(env))
        env.advance()
    return np.array(rows)
