"""Draw a filmstrip of a run: a row for each condition, with pictures of the walker through one stride."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from exo.body.body import Body
from exo.body.scaling import height_of
from exo.config.motion import PELVIS_ANGLES
from exo.motion.reference import Reference
from exo.motion.rotation import from_pelvis_angles
from exo.recording.episodes import read_chunks
from exo.recording.run import Run
from exo.viz.scene.captions import TEXT_COLOUR, font, legend
from exo.viz.scene.picture import Instant, Scene, weaker_side_view
from exo.viz.style import COLOURS, LABELS

FRAMES = 8
"""The number of pictures in a row."""
WIDTH = 240
"""The width of one picture, in pixels."""
HEIGHT = 400
"""The height of one picture, in pixels."""
HEADING = 56
"""The height of the strip above each row, which holds the condition's name and the times, in pixels."""
COLUMN_PATTERN = r"^(phase$|(pelvis|angle|reference|activation|exo_torque)\.)"
"""A regular expression for the columns of a recording that a picture is drawn from."""
Sample = Mapping[Hashable, float]
"""One row of a recording, by the names of its columns."""


def filmstrip(run: Run) -> np.ndarray:
    """Return a run's filmstrip as an RGB image, of shape (height, width, 3).

    Every row shows the same phases of the reference motion, in the last whole stride of one episode.
    """
    body = Body.load(run.paths.body)
    reference = Reference.load(run.paths.reference)
    metadata = {condition: run.metadata(condition) for condition in run.conditions}
    devices = {name: (tuple(metadata[name]["exo_coordinates"]), metadata[name]["max_torque"]) for name in metadata}
    scenes_by_device = {device: Scene(body, *device) for device in set(devices.values())}  # one takes long to make
    scenes = {name: scenes_by_device[device] for name, device in devices.items()}
    view = weaker_side_view(body, _recorded_f0(metadata[run.conditions[-1]], body))
    body_height = height_of(body)

    legend_strip = legend(FRAMES * WIDTH, HEIGHT, max(scene.max_torque for scene in scenes.values()))
    image = Image.new("RGB", (FRAMES * WIDTH, len(scenes) * (HEADING + HEIGHT) + legend_strip.height), "white")
    image.paste(legend_strip, (0, image.height - legend_strip.height))
    draw = ImageDraw.Draw(image)
    for row, (condition, scene) in enumerate(scenes.items()):
        top = row * (HEADING + HEIGHT)
        draw.text((10, top + 6), LABELS[condition], COLOURS[condition], font(24, bold=True))
        followed = reference.followed_in(condition)
        if reference.courses:
            taken = [course for course in reference.courses if course.settings == metadata[condition]["course"]]
            followed = Reference.of_courses(taken[:1])
        for column, sample in enumerate(_stride_samples(run, condition, reference.cyclic)):
            instant = _instant(sample, metadata[condition], body, body_height, followed)
            image.paste(scene.draw(instant, WIDTH, HEIGHT, view), (column * WIDTH, top + HEADING))
            time_position = ((column + 0.5) * WIDTH, top + HEADING)
            draw.text(time_position, f"{sample['time']:.2f} s", TEXT_COLOUR, font(16), anchor="md")
    return np.asarray(image)


def _stride_samples(run: Run, condition: str, cyclic: bool) -> list[Sample]:
    """Return `FRAMES` rows of a recording, evenly spaced over a stride, or over the episode if it has no whole stride.

    They are from the episode that lasts longest in the recording's first chunk.
    """
    chunk, metadata = next(read_chunks(run.recording_path(condition), COLUMN_PATTERN)), run.metadata(condition)
    episode = chunk[chunk["episode"] == chunk.groupby("episode").size().idxmax()]
    # A stride starts where the phase wraps round from 1 to 0.
    stride_starts = np.flatnonzero(np.diff(episode["phase"]) < -0.5) + 1
    part_s = _part_of_course(metadata)
    if cyclic and len(stride_starts) > 1:
        rows = np.linspace(stride_starts[-2], stride_starts[-1], FRAMES, endpoint=False)
    elif part_s and episode["time"].max() > part_s[1]:
        rows = np.linspace(*part_s, FRAMES) * metadata["rate"]
    else:
        rows = np.linspace(0, len(episode) - 1, FRAMES)
    return episode.iloc[rows.round().astype(int)].to_dict("records")


def _part_of_course(metadata: Mapping[str, Any]) -> tuple[float, float] | None:
    """Return the start and the end of the first steady stride on stairs, or of a rise, in s. A walk has none."""
    if "course" not in metadata:
        return None
    start_s = metadata["settling_s"]
    return start_s, start_s + metadata["stride_s"] if metadata["cyclic"] else metadata["steady_until_s"]


def _instant(
    sample: Sample, metadata: Mapping[str, Any], body: Body, body_height: float, reference: Reference
) -> Instant:
    """Return one row of a recording in the form that a scene draws. `body_height` is in metres."""
    patient = metadata["patients"][int(sample["episode"])] if metadata.get("patients") else {}
    # Every patient is drawn at the size of the run's body, so the pelvis moves to where it would be at that size.
    size_ratio = body_height / patient.get("height_m", body_height)
    position = _values(sample, "pelvis", ["x", "y", "z"]) * size_ratio
    reference_position = reference.at(np.array([sample["phase"] * reference.duration])).position[0]
    slope_deg = metadata.get("task", {}).get("slope", 0)
    if reference.gaits:
        slope_deg += patient.get("slope", 0)
    return Instant(
        qpos=_qpos(sample, "angle", position, body),
        reference=_qpos(sample, "reference", reference_position, body),
        activation=_values(sample, "activation", body.muscle_names),
        f0=_recorded_f0(metadata, body),
        exo_torque=_values(sample, "exo_torque", body.coordinate_names),
        slope=np.radians(slope_deg),
        outline=reference.ground.outline,
    )


def _qpos(sample: Sample, kind: str, position: np.ndarray, body: Body) -> np.ndarray:
    """Return a MuJoCo pose with the pelvis at `position`, and the angles of the columns of this kind."""
    pelvis_angles = np.radians(_values(sample, kind, PELVIS_ANGLES))
    joint_angles = np.radians(_values(sample, kind, body.coordinate_names))
    return np.r_[position, from_pelvis_angles(pelvis_angles), joint_angles]


def _values(sample: Sample, kind: str, names: Sequence[str]) -> np.ndarray:
    """Return the value in the column KIND.NAME for each name, or 0 if there is no such column."""
    return np.array([sample.get(f"{kind}.{name}", 0.0) for name in names], float)


def _recorded_f0(metadata: Mapping[str, Any], body: Body) -> np.ndarray:
    """Return each muscle's share of its healthy force in a recording, in the order of the body's muscles."""
    return np.array([metadata["f0"][muscle] for muscle in body.muscle_names])
