"""A picture of a prepared motion, to check before training on it."""

from pathlib import Path

import numpy as np
from matplotlib import figure as mpl
from matplotlib.axes import Axes

from exo.body.body import Body
from exo.files import replacing
from exo.motion.motion import Motion
from exo.motion.preparing.figure import Figure
from exo.motion.reference import Reference

POSES = 12
POSE_SPACING_M = 0.8
COLOURS = {"r": "#d55e00", "l": "#0072b2"}
SIDE_NAMES = {"r": "right", "l": "left"}
JOINTS = {"hip_flexion": "Hip flexion", "knee_angle": "Knee flexion", "ankle_angle": "Dorsiflexion"}


def plot_motion(motion: Motion, reference: Reference, body: Body, title: str, path: Path) -> None:
    page = mpl.Figure(figsize=(13, 10), layout="constrained")
    page.suptitle(title, parse_math=False)
    axes = page.subplot_mosaic("ppp;abc;def;ghi", height_ratios=[1.3, 1, 1, 1])
    figure, frames = Figure(body), reference.frames
    time = np.linspace(0, reference.duration, len(frames.angles))
    _draw_poses(axes["p"], figure, reference)
    for (stem, name), read, fitted in zip(JOINTS.items(), "abc", "def", strict=True):
        axes[read].set_title(f"{name}, as read (°)")
        axes[fitted].set_title(f"{name}, for the walker (°)")
        axes[fitted].sharey(axes[read])
        for side, colour in COLOURS.items():
            if (coordinate := f"{stem}_{side}") in motion.angles:
                axes[read].plot(motion.time, np.degrees(motion.angles[coordinate]), color=colour)
            if coordinate in figure.names:
                axes[fitted].plot(time, np.degrees(frames.angles[:, figure.names.index(coordinate)]), color=colour)

    poses = figure.locate(frames.orientation, frames.angles)
    heights = 100 * (frames.position[:, 2:] + poses.heights)
    for index, (side, colour) in enumerate(COLOURS.items()):
        axes["g"].plot(time, heights[:, index], color=colour, label=SIDE_NAMES[side])
        axes["g"].plot(time, np.where(frames.contacts[:, index], heights[:, index], np.nan), color=colour, lw=4)
    axes["g"].set_title("Sole above the floor, thick in contact (cm)")
    axes["g"].legend(fontsize="small")
    axes["h"].plot(time, frames.position[:, 2] + poses.com[:, 2], color="black")
    axes["h"].set_title("Centre of mass's height, flight shaded (m)")
    airborne = frames.contacts.max(axis=1) == 0
    axes["h"].fill_between(time, 0, 1, where=airborne, color="0.88", transform=axes["h"].get_xaxis_transform())
    for values, name, style in zip(frames.velocity.T, ("forward", "left", "up"), ("-", ":", "--"), strict=True):
        axes["i"].plot(time, values, style, color="black", label=name)
    axes["i"].set_title("Pelvis's velocity (m/s)")
    axes["i"].legend(fontsize="small", ncols=3)
    axes["i"].margins(y=0.25)
    for key in "abcdefghi":
        axes[key].set_xlabel("Time in the file (s)" if key in "abc" else "Time (s)")
        axes[key].grid(color="0.92")
        axes[key].spines[["top", "right"]].set_visible(False)
    with replacing(path) as scratch:
        page.savefig(scratch, dpi=100)


def _draw_poses(axes: Axes, figure: Figure, reference: Reference) -> None:
    times = np.linspace(0, reference.duration, POSES, endpoint=not reference.cyclic)
    frames, model = reference.at(times), figure.model
    for index, data in enumerate(figure.posed(frames.orientation, frames.angles)):
        origin = np.array([index * POSE_SPACING_M, 0, frames.position[index, 2]])
        top = data.body("torso" if "torso" in [model.body(i).name for i in range(model.nbody)] else "pelvis")
        hips = (data.body("thigh_r").xpos + data.body("thigh_l").xpos) / 2
        head = hips + top.xmat.reshape(3, 3)[:, 2] * 0.85 * figure.leg_length
        axes.plot(*(origin + np.array([hips, head])).T[::2], color="0.3", lw=3, marker="o", ms=10, markevery=[1])
        for (side, colour), spheres in reversed(list(zip(COLOURS.items(), figure.spheres, strict=True))):
            joints = [data.body(f"{bone}_{side}").xpos for bone in ("thigh", "shank", "foot")]
            sole = data.geom_xpos[spheres] - np.outer(model.geom_size[spheres, 0], [0, 0, 1])
            axes.plot(*(origin + np.array([*joints, sole[0], sole[-1], joints[-1]])).T[::2], color=colour, lw=2)
    axes.axhline(0, color="0.5", lw=1)
    axes.set_xticks(POSE_SPACING_M * np.arange(POSES), [f"{time:.2f} s" for time in times])
    axes.set(aspect="equal", yticks=[])
    axes.spines[:].set_visible(False)
