"""What a user can say about a motion file, in place of what would be worked out from it.

The unit comes from the header or label, unless the values contradict it; the knee's sign from the way that it moves
furthest; the up axis from the format, or how the pelvis is mostly held; and the scale from the stated unit, or an
adult's size. A table over the cycle lasts 1.1 s, or 1 s for a `time` from 0 to 1.
"""

from dataclasses import dataclass
from typing import Literal

from exo.config.settings import Settings, number
from exo.errors import ExoError, unknown

SIDES = ("r", "l")
PELVIS_ANGLES = ("pelvis_tilt", "pelvis_list", "pelvis_rotation")
"""The coordinates that turn the pelvis relative to the ground, in the order of their turns."""
PELVIS_POSITION = ("pelvis_tx", "pelvis_ty", "pelvis_tz")
"""The coordinates that move the pelvis forward, up and to the right."""
LEG_ANGLES = ("hip_flexion", "hip_adduction", "hip_rotation", "knee_angle", "ankle_angle")
"""The coordinates of a leg that a gait laboratory reports, without their side."""
SAGITTAL = ("hip_flexion", "knee_angle", "ankle_angle")
"""Those that bend a leg in the plane of walking. Every leg has them, and a planar one no others."""
PASSIVE_JOINTS = ("mtp_angle",)
"""The joints that no muscle crosses, and that the walker therefore does not control."""
LUMBAR_ANGLES = ("lumbar_extension", "lumbar_bending", "lumbar_rotation")
ANGLES = (*PELVIS_ANGLES, *(f"{name}_{side}" for side in SIDES for name in LEG_ANGLES), *LUMBAR_ANGLES)
NEGATED_BY_MIRRORING = ("pelvis_list", "pelvis_rotation", "lumbar_bending", "lumbar_rotation")
"""The angles that change their sign when left and right are exchanged."""
BONES = tuple(f"{name}_{side}" for side in SIDES for name in ("thigh", "shank", "foot"))


@dataclass(frozen=True)
class Hints(Settings):
    """How to read and prepare a motion. Whatever is left at auto or 0 is worked out from the file."""

    section = "motion"

    units: Literal["auto", "degrees", "radians"] = "auto"
    """The unit of the angles in a table."""
    knee_flexion: Literal["auto", "positive", "negative"] = "auto"
    """The sign that a bent knee has in the file."""
    up_axis: Literal["auto", "x", "y", "z", "-x", "-y", "-z"] = "auto"
    """The axis of the file that points up."""
    scale: float = number(0.0, 0, 1e3)
    """Metres in one of the file's units of length, such as 0.01 for centimetres."""
    joints: tuple[str, ...] = ()
    """OURS=THEIRS pairs. For a table: knee_angle_r=RKnee, time=Clock, or ankle_angle_r=-RAnkle to turn the sign over.
    For BVH: thigh_r=RightUpLeg, and likewise shank and foot."""
    rate: float = number(0.0, 0, 1e5)
    """Frames a second, in place of the file's own times."""
    stride_time: float = number(0.0, 0, 10)
    """Seconds that a stride lasts, for a table over per cent of the cycle."""
    subject: str = ""
    """Whose angles to read, if the file holds those of several people, models or Visual3D trials."""
    sheet: str = ""
    """The sheet of a workbook to read."""
    start: float = number(0.0, 0, 1e10)
    """Leave out what comes before this time, in seconds on the file's clock."""
    end: float = number(0.0, 0, 1e10)
    """Leave out what comes after this time."""
    cycle: Literal["auto", "find", "whole", "half", "none"] = "auto"
    """Find a stride and loop it; loop the whole file; mirror the whole file as half a stride; or play it once."""
    speed: float = number(0.0, 0, 15)
    """Forward speed of a looped motion, in m/s."""
    angles: Literal["fit", "keep"] = "fit"
    """Fit the angles to the walker and a level floor; or keep them, even where a foot then drags or hovers."""

    def check(self) -> None:
        if self.end and self.end <= self.start:
            raise ExoError(f"motion.end is {self.end:g}, but must come after motion.start, {self.start:g}.")
        self.named_joints()

    def named_joints(self) -> dict[str, str]:
        """Return the file's name for each of ours that `joints` gives one for."""
        valid = ("time", *ANGLES, *PELVIS_POSITION, *BONES)
        named: dict[str, str] = {}
        for pair in self.joints:
            ours, _, theirs = (part.strip() for part in pair.partition("="))
            if not theirs:
                raise ExoError(f"motion.joints has {pair!r}, but each must be OURS=THEIRS, as in knee_angle_r=RKnee.")
            if ours not in valid:
                raise unknown("name in motion.joints", ours, valid)
            if ours in named:
                raise ExoError(f"motion.joints names {ours} twice.")
            named[ours] = theirs
        return named
