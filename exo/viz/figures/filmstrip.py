"""A run at a glance: a row for each condition, and frames over one stride."""

from dataclasses import replace

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from exo.body.body import Body
from exo.body.scaling import height_of
from exo.config.motion import PELVIS_ANGLES
from exo.motion.reference import Reference
from exo.motion.rotation import from_pelvis_angles
from exo.recording.episodes import read_chunks
from exo.recording.run import Run
from exo.viz.scene.captions import INK, font, legend
from exo.viz.scene.picture import PASSIVE_NM, Instant, Scene, weaker_side_view
from exo.viz.style import COLOURS, LABELS

FRAMES, WIDTH, HEIGHT, HEADING = 8, 240, 400, 56
PLACE = [f"pelvis.{axis}" for axis in "xyz"]


def filmstrip(run: Run) -> np.ndarray:
    """An RGB image. Every row shows the same phases of the reference, from the last whole stride of an episode."""
    body, reference = Body.load(run.paths.body), Reference.load(run.paths.reference)
    about = {condition: run.metadata(condition) for condition in run.conditions}
    f0 = {condition: np.array([each["f0"][name] for name in body.muscle_names]) for condition, each in about.items()}
    view, height = weaker_side_view(body, f0[run.conditions[-1]]), height_of(body)
    key = legend(
        FRAMES * WIDTH,
        HEIGHT,
        max(own["max_torque"] or PASSIVE_NM * bool(own["exo_coordinates"]) for own in about.values()),
    )
    image = Image.new("RGB", (FRAMES * WIDTH, len(about) * (HEADING + HEIGHT) + key.height), "white")
    image.paste(key, (0, image.height - key.height))
    draw = ImageDraw.Draw(image)
    for row, (condition, each) in enumerate(about.items()):
        scene, top = Scene(body, each["exo_coordinates"], each["max_torque"]), row * (HEADING + HEIGHT)
        draw.text((10, top + 6), LABELS[condition], COLOURS[condition], font(24, bold=True))
        for column, (_, sample) in enumerate(_stride(run, condition, reference.cyclic).iterrows()):
            patient = each["patients"][int(sample["episode"])] if each.get("patients") else {}
            sample[PLACE] *= height / patient.get("height_m", height)  # every patient is drawn at the body's size
            slope = np.radians(each.get("task", {}).get("slope", 0) + patient.get("slope", 0) * bool(reference.gaits))
            instant = replace(_instant(sample, body, reference, f0[condition]), slope=slope)
            image.paste(scene.draw(instant, WIDTH, HEIGHT, view), (column * WIDTH, top + HEADING))
            draw.text(((column + 0.5) * WIDTH, top + HEADING), f"{sample['time']:.2f} s", INK, font(16), "md")
    return np.asarray(image)


def _stride(run: Run, condition: str, cyclic: bool) -> pd.DataFrame:
    """From the episode that lasts longest in the recording's first chunk. With no whole stride, all of it."""
    rows = next(read_chunks(run.recording_path(condition)))
    rows = rows[rows["episode"] == rows.groupby("episode").size().idxmax()]
    starts = np.flatnonzero(np.diff(rows["phase"]) < -0.5) + 1
    if cyclic and len(starts) > 1:
        return rows.iloc[np.linspace(starts[-2], starts[-1], FRAMES, endpoint=False).round().astype(int)]
    return rows.iloc[np.linspace(0, len(rows) - 1, FRAMES).round().astype(int)]


def _instant(sample: pd.Series, body: Body, reference: Reference, f0: np.ndarray) -> Instant:
    def values(kind: str, names: list[str]) -> np.ndarray:
        return np.array([sample.get(f"{kind}.{name}", 0.0) for name in names], float)

    def pose(kind: str, position: np.ndarray) -> np.ndarray:
        pelvis, joints = (np.radians(values(kind, list(names))) for names in (PELVIS_ANGLES, body.coordinate_names))
        return np.r_[position, from_pelvis_angles(pelvis), joints]

    wanted = reference.at(np.array([sample["phase"] * reference.duration])).position[0]
    activation, torque = values("activation", body.muscle_names), values("exo_torque", body.coordinate_names)
    return Instant(pose("angle", values("pelvis", list("xyz"))), pose("reference", wanted), activation, f0, torque)
