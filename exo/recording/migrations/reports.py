"""What a report must know about the summaries and recordings that earlier releases wrote.

These cannot be converted to the current format, because their figures were measured in another way. So a report asks
here whether it has such a result, and then says so or measures it again.
"""

from collections.abc import Mapping
from typing import Any


def verdict_is_by_effort(summary: Mapping[str, Any]) -> bool:
    """Return whether a summary's verdict was judged by effort, with no allowance for noise between trainings."""
    return "seeds" not in summary


def healthy_is_at_the_usual_task(metadata: Mapping[str, Any]) -> bool:
    """Return whether a run recorded its healthy walker at the usual mass, tempo and slope, and not at the patient's.

    Args:
        metadata: The metadata of any of the run's recordings.
    """
    return "training_seed" not in metadata


def clinical_outcomes_are_outdated(gait_profile_score: Mapping[str, Any]) -> bool:
    """Return whether a condition's stored clinical outcomes must be measured again from its recording.

    Outdated outcomes take the Gait Profile Score in the floor's axes, and the margin of stability with a shorter
    pendulum.

    Args:
        gait_profile_score: The entry for the Gait Profile Score among the condition's outcomes.
    """
    return "axes" not in gait_profile_score


def motor_torque_limits(metadata: Mapping[str, Any]) -> dict[str, list[float]]:
    """Return the lowest and highest torque of each motor in a recording, in Nm, by the coordinate that it drives.

    A recording that does not describe its motors has one on each of the device's coordinates, all with the same limit.
    """
    if "motors" in metadata:
        return {name: motor["limits"] for name, motor in metadata["motors"].items()}
    return {name: [-metadata["max_torque"], metadata["max_torque"]] for name in metadata["exo_coordinates"]}
