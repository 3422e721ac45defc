"""Draw a motion beside the reference that was made from it, so that the user can check it before training."""

from pathlib import Path

import numpy as np
from matplotlib import figure as mpl
from matplotlib.axes import Axes

from exo.body.body import Body
from exo.files import replacing
from exo.motion.motion import Motion
from exo.motion.preparing.figure import Figure
from exo.motion.reference import Frames, Reference

POSE_COUNT = 12
"""How many stick figures are drawn across the top of the page."""
POSE_SPACING_M = 0.8
"""The distance from one stick figure to the next."""
TRUNK_PER_LEG = 0.85
"""The length of a stick figure from hips to head, as a share of its leg's length."""
COLOURS = {"r": "#d55e00", "l": "#0072b2"}
"""The colour of each leg."""
SIDE_NAMES = {"r": "right", "l": "left"}
"""What the legend calls each leg."""
JOINT_TITLES = {"hip_flexion": "Hip flexion", "knee_angle": "Knee flexion", "ankle_angle": "Dorsiflexion"}
"""The coordinates that are plotted, and their titles."""


def plot_motion(motion: Motion, reference: Reference, body: Body, title: str, path: Path) -> None:
    """Save a page of stick figures, joint angles before and after fitting, heights and the pelvis's velocity.

    Args:
        motion: The motion as it was read.
        reference: The same motion, fitted to `body`.
        body: The walker.
        title: The heading of the page.
        path: The image file to write. Its suffix chooses the format.
    """
    read_row = [f"read {joint}" for joint in JOINT_TITLES]
    fitted_row = [f"fitted {joint}" for joint in JOINT_TITLES]
    bottom_row = ["soles", "centre of mass", "velocity"]
    page = mpl.Figure(figsize=(13, 10), layout="constrained")
    page.suptitle(title, parse_math=False)
    layout: list = [["poses"] * 3, read_row, fitted_row, bottom_row]
    panels = page.subplot_mosaic(layout, height_ratios=[1.3, 1, 1, 1])

    figure = Figure(body)
    frames = reference.frames
    time = np.linspace(0, reference.duration, len(frames.angles))
    _draw_poses(panels["poses"], figure, reference)
    fitted_angles = dict(zip(figure.names, frames.angles.T, strict=True))
    for joint, joint_title in JOINT_TITLES.items():
        read_panel = panels[f"read {joint}"]
        fitted_panel = panels[f"fitted {joint}"]
        read_panel.set_title(f"{joint_title}, as read (°)")
        fitted_panel.set_title(f"{joint_title}, for the walker (°)")
        fitted_panel.sharey(read_panel)
        _draw_joint(read_panel, motion.time, motion.angles, joint)
        _draw_joint(fitted_panel, time, fitted_angles, joint)

    poses = figure.locate(frames.orientation, frames.angles)
    _draw_soles(panels["soles"], time, frames.position[:, 2:] + poses.heights, frames.contacts)
    _draw_centre_of_mass(panels["centre of mass"], time, frames.position[:, 2] + poses.com[:, 2], frames.contacts)
    _draw_velocity(panels["velocity"], time, frames)
    for name in (*read_row, *fitted_row, *bottom_row):
        panels[name].set_xlabel("Time in the file (s)" if name in read_row else "Time (s)")
        panels[name].grid(color="0.92")
        panels[name].spines[["top", "right"]].set_visible(False)
    with replacing(path) as scratch:
        page.savefig(scratch, dpi=100)


def _draw_joint(panel: Axes, time: np.ndarray, angles: dict[str, np.ndarray], joint: str) -> None:
    for side, colour in COLOURS.items():
        if f"{joint}_{side}" in angles:
            panel.plot(time, np.degrees(angles[f"{joint}_{side}"]), color=colour)


def _draw_soles(panel: Axes, time: np.ndarray, heights_m: np.ndarray, contacts: np.ndarray) -> None:
    heights_cm = 100 * heights_m
    for index, (side, colour) in enumerate(COLOURS.items()):
        panel.plot(time, heights_cm[:, index], color=colour, label=SIDE_NAMES[side])
        panel.plot(time, np.where(contacts[:, index], heights_cm[:, index], np.nan), color=colour, lw=4)
    panel.set_title("Sole above the floor, thick in contact (cm)")
    panel.legend(fontsize="small")


def _draw_centre_of_mass(panel: Axes, time: np.ndarray, height_m: np.ndarray, contacts: np.ndarray) -> None:
    panel.plot(time, height_m, color="black")
    panel.set_title("Centre of mass's height, flight shaded (m)")
    airborne = contacts.max(axis=1) == 0
    panel.fill_between(time, 0, 1, where=airborne, color="0.88", transform=panel.get_xaxis_transform())


def _draw_velocity(panel: Axes, time: np.ndarray, frames: Frames) -> None:
    for values, direction, style in zip(frames.velocity.T, ("forward", "left", "up"), ("-", ":", "--"), strict=True):
        panel.plot(time, values, style, color="black", label=direction)
    panel.set_title("Pelvis's velocity (m/s)")
    panel.legend(fontsize="small", ncols=3)
    panel.margins(y=0.25)


def _draw_poses(panel: Axes, figure: Figure, reference: Reference) -> None:
    """Draw a row of stick figures, seen from the right, at evenly spaced times."""
    times = np.linspace(0, reference.duration, POSE_COUNT, endpoint=not reference.cyclic)
    frames = reference.at(times)
    model = figure.model
    segment_names = [model.body(index).name for index in range(model.nbody)]
    trunk_name = "torso" if "torso" in segment_names else "pelvis"
    legs = list(zip(COLOURS.items(), figure.spheres, strict=True))
    for index, data in enumerate(figure.posed(frames.orientation, frames.angles)):
        origin = np.array([index * POSE_SPACING_M, 0, frames.position[index, 2]])
        hips = (data.body("thigh_r").xpos + data.body("thigh_l").xpos) / 2
        trunk_up = data.body(trunk_name).xmat.reshape(3, 3)[:, 2]
        head = hips + trunk_up * TRUNK_PER_LEG * figure.leg_length
        forward, _, up = (origin + np.array([hips, head])).T
        panel.plot(forward, up, color="0.3", lw=3, marker="o", ms=10, markevery=[1])
        for (side, colour), spheres in reversed(legs):  # the right leg last, since it is nearer
            hip, knee, ankle = (data.body(f"{bone}_{side}").xpos for bone in ("thigh", "shank", "foot"))
            sole = data.geom_xpos[spheres] - np.outer(model.geom_size[spheres, 0], [0, 0, 1])
            forward, _, up = (origin + np.array([hip, knee, ankle, sole[0], sole[-1], ankle])).T
            panel.plot(forward, up, color=colour, lw=2)
    panel.axhline(0, color="0.5", lw=1)
    panel.set_xticks(POSE_SPACING_M * np.arange(POSE_COUNT), [f"{time:.2f} s" for time in times])
    panel.set(aspect="equal", yticks=[])
    panel.spines[:].set_visible(False)
