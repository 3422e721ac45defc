"""Finds what torque an exported agent gives when it is off duty: when its wearer is not walking, or a sensor fails.

Readings are played to the agent in open loop, so nothing moves in answer to its torques.
"""

import math
import warnings

import numpy as np
import pandas as pd

from exo.analysis.faults import faults_in_words
from exo.body.body import sideless
from exo.export.agent import Agent
from exo.export.postures import Postures
from exo.export.written import Written

WALK_S = 3.5
"""The length of the walk whose readings are played to the agent, in s."""
FAILURE_AT_S = 1.5
"""How far into that walk a sensor fails, in s."""
SETTLING_S = 0.5
"""How long the guard is given after the failure before the torques count, in s."""
STILL_FOR_S = 2.0
"""How long a posture is held after the guard has had time to take the torque away, in s."""
HARMLESS_NM = 2.0
"""The most torque that an agent may give off duty without a warning, in Nm."""
SITTING = {"hip_flexion": 90.0, "knee_angle": 90.0}
"""The angles of a wearer who sits, in degrees."""
OFF_DUTY_WORDS = {
    "standing still": "standing still",
    "sitting": "sitting",
    "a frozen sensor": "with a frozen sensor",
    "a lost sensor": "with a lost sensor",
}
"""The situations in which an agent should give no torque, each with its words in a warning."""


def off_duty(agent: Agent) -> pd.DataFrame:
    """Return the size of the agent's greatest torque, in Nm, with a row for each situation and a column for each motor.

    The situations are:

    - `walking`, for comparison.
    - `coming to rest`: the worst still posture, before the guard has taken the torque away.
    - `standing still` and `sitting`: the worst still posture, and a sitting one, after that.
    - `a frozen sensor` and `a lost sensor`: a walk in which each sensor in turn keeps its last value, or reads NaN.

    The table's `attrs["posture"]` describes the worst still posture.
    """
    period = agent.spec.period
    guard = agent.guard
    commands_to_notice = round(guard.stillness.seconds / period)
    commands_to_fade = math.ceil(np.abs(guard.limits).max() / guard.fade_step)
    faded_at = commands_to_notice + commands_to_fade

    postures = Postures(agent)
    worst_postures = postures.worst()
    all_postures = np.vstack([worst_postures, postures.upright(SITTING)])
    held = np.abs(postures.held(all_postures, faded_at * period + STILL_FOR_S))
    standing = held[:, :-1]
    sitting = held[:, -1:]

    walk = _record_walk(agent)
    failure_at = round(FAILURE_AT_S / period)
    settled_at = failure_at + round(SETTLING_S / period)
    frozen = _with_each_sensor_failing(agent, walk, failure_at, _frozen_readings(agent, walk[failure_at]))
    lost = _with_each_sensor_failing(agent, walk, failure_at, np.nan)

    torques = {  # each of shape (command, body, motor)
        "walking": agent.play(walk)[settled_at:],
        "coming to rest": standing[:faded_at],
        "standing still": standing[faded_at:],
        "sitting": sitting[faded_at:],
        "a frozen sensor": agent.play(frozen)[settled_at:],
        "a lost sensor": agent.play(lost)[settled_at:],
    }
    peaks = {situation: np.abs(series).max(axis=(0, 1)) for situation, series in torques.items()}
    table = pd.DataFrame.from_dict(peaks, orient="index", columns=list(agent.spec.outputs))
    table.attrs["posture"] = postures.in_words(worst_postures[standing.max(axis=(0, 2)).argmax()])
    return table


def report_off_duty(agent: Agent) -> None:
    """Print the table of `off_duty` with what it means, and warn of what could harm a wearer."""
    table = off_duty(agent)
    print(f"\nIts greatest torque, in Nm:\n{table.to_string(float_format='{:.1f}'.format)}\n")
    print(_describe_stillness(table, agent))
    print(faults_in_words(agent.faults))
    print("It has only ever met a simulation. Nothing here shows that it is safe on a person.", flush=True)
    _warn_of_torques(table, agent)
    _warn_of_missing_encoders(agent)


def _describe_stillness(table: pd.DataFrame, agent: Agent) -> str:
    """Return two sentences on the worst torque that a still wearer gets, and on how long it lasts."""
    worst = f"The worst still posture found gives {table.loc['coming to rest'].max():.1f} Nm: {table.attrs['posture']}."
    if table.loc["standing still"].max() > 0:
        return f"{worst} It lasts for as long as the wearer stands so."
    return f"{worst} The guard fades it to 0 after {agent.guard.stillness.seconds:g} s."


def _warn_of_torques(table: pd.DataFrame, agent: Agent) -> None:
    """Warn of each situation in which the agent should give no torque, and gives more than is harmless."""
    helps_in_standing = agent.description()["help_in_standing"]
    excesses = []
    for situation, words in OFF_DUTY_WORDS.items():
        if situation == "standing still" and helps_in_standing:
            continue
        peak = table.loc[situation].max()
        if peak > HARMLESS_NM:
            excesses.append(f"{peak:.1f} Nm {words}")
    if excesses:
        message = f"The agent gives more than {HARMLESS_NM:g} Nm where it should give none: {', '.join(excesses)}."
        warnings.warn(message, stacklevel=1)


def _warn_of_missing_encoders(agent: Agent) -> None:
    """Warn of each motor whose joint has no encoder, as the guard cannot keep it off the ends of its range."""
    sensor_names = {sensor.name for sensor in agent.sensors}
    unmeasured = [motor for motor in agent.spec.outputs if f"angle.{motor}" not in sensor_names]
    if unmeasured and not isinstance(agent.policy, Written):  # no range bounds a written controller
        warnings.warn(f"With no encoder at {', '.join(unmeasured)}, the guard cannot see its range end.", stacklevel=1)


def _record_walk(agent: Agent) -> np.ndarray:
    """Simulate the agent's own walkers, and return their readings, of shape (command, body, sensor).

    If the task starts from standing, the readings start once the walkers are asked for their full speed.
    """
    env = agent.env
    env.restart(0)
    setting_off_s = env.task.setting_off_s(env.episodes.demands.speed().max())
    first_tick = round(setting_off_s / env.task.walker.timestep)
    readings = []
    while env.tick < first_tick + env.task.ticks(WALK_S):
        if env.tick >= first_tick and env.tick % env.task.periods["exo"] == 0:
            readings.append(agent.readings(env))
        env.advance()
    return np.array(readings)


def _frozen_readings(agent: Agent, readings: np.ndarray) -> np.ndarray:
    """Return readings of shape (body, sensor) in which every older copy of a reading has the newest one's value."""
    names = [sensor.reading for sensor in agent.sensors]
    newest_columns = [names.index(name) for name in names]
    return readings[:, newest_columns]


def _with_each_sensor_failing(
    agent: Agent, walk: np.ndarray, failure_at: int, failed_value: np.ndarray | float
) -> np.ndarray:
    """Return a copy of a walk for each of the device's physical sensors, in which that sensor fails.

    Args:
        agent: The agent whose readings these are.
        walk: The readings with no failure, of shape (command, body, sensor).
        failure_at: The index of the command at which the sensor fails.
        failed_value: What a failed sensor reads, as one number or of shape (body, sensor).

    Returns:
        The copies, joined along the axis of the bodies. For a device with no sensor, it is the walk itself.
    """
    sensors = agent.sensors
    steps_since_failure = agent.env.task.periods["exo"] * (np.arange(len(walk)) - failure_at)
    ages = [agent.age(sensor) for sensor in sensors]
    after_failure = steps_since_failure[:, None] >= ages  # an older copy of a reading shows the failure later

    sources = [_physical_sensor(sensor.reading) for sensor in sensors]
    copies = []
    for failing in dict.fromkeys(sources):
        if failing.startswith("last_command."):
            continue
        has_failed = after_failure & [source == failing for source in sources]
        copies.append(np.where(has_failed[:, None], failed_value, walk))
    return np.concatenate(copies, axis=1) if copies else walk


def _physical_sensor(reading: str) -> str:
    """Return a name shared by the readings that fail together: an encoder's angle and speed, or all of an IMU's."""
    channel, _, label = reading.partition(".")
    if channel.endswith(("up", "gyroscope")):
        segment = channel.rpartition("_")[0]
        side = label.removeprefix(sideless(label))
        return f"imu {segment}{side}"
    if channel in ("angle", "speed"):
        return label
    return reading
