"""Hold what the live page shows, between the simulation that adds to it and the server threads that read it.

Adding is cheap, so that training is not slowed: a frame is prepared for drawing only when a page asks for it.
"""

import threading
import uuid
from array import array
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from exo.body.body import GROUPS, Body
from exo.body.strength import groups_in_words, sides_in_words, weak_sides
from exo.viz.scene import picture, raster
from exo.viz.scene.picture import Scene, outline_lines
from exo.viz.style import STAGE_COLOURS, STAGE_LABELS

KEPT_S = 6.0
"""How many simulated seconds of frames are kept for each condition."""
MOST_REWARD_POINTS = 400
"""The most points in the learning curve of one stage of training."""
REWARD_COLUMNS = ("samples", "reward_mean", "reward_min", "reward_max")
"""The columns of `training.csv` that make a point of a learning curve."""
FIRST_JOINT = 7
"""The index in a MuJoCo `qpos` of the first joint angle, which follows the pelvis's position and quaternion."""
LARGEST_NUMBER = 1e9
"""The numbers that are sent to the page are clipped to this size."""
DECIMALS = 4
"""The numbers that are sent to the page are rounded to this many decimals, which keeps the answers short."""


class Feed:
    """The recent frames, the status and the learning curve of each condition. Its methods are safe across threads.

    A frame is a dictionary of plain numbers for one moment. It holds the fields of a `picture.Instant`, whether the
    walker `fell`, and as `reward` this walker's reward followed by the lowest and the highest in its batch.

    Attributes:
        scenes: The scene of each condition, by the condition's name.
        outcome: None until the work is finished. It is then set to a dictionary, which after a training holds the
            `verdict` and the path of the `report`.
    """

    def __init__(
        self, title: str, body: Body, scenes: Mapping[str, Scene], view: float, interval: float, speed: float = 1.0
    ) -> None:
        """Start a feed that has no frames yet.

        Args:
            title: The page's heading.
            body: The body that walks in every condition.
            scenes: The scene of each condition, by the condition's name.
            view: Where the camera starts, in degrees from straight ahead of the walker towards its left.
            interval: The simulated time from one frame to the next, in seconds.
            speed: How many simulated seconds the page plays in each real second.
        """
        self.scenes = scenes
        self.outcome: dict[str, str] | None = None
        self._body = body
        # The id lets an open page notice that another run has taken over its port.
        self._settings = {"title": title, "view": view, "interval": interval, "speed": speed, "id": uuid.uuid4().hex}
        self._lock = threading.Lock()
        kept_frames = round(KEPT_S / interval) + 1
        self._frames: dict[str, deque[dict[str, Any]]] = {name: deque(maxlen=kept_frames) for name in scenes}
        self._frame_counts = dict.fromkeys(scenes, 0)
        self._states: dict[str, dict[str, Any]] = {name: {"status": "waiting", "controls": None} for name in scenes}
        self._rewards: dict[str, array[float]] = {}
        """Each stage's points, one after another. As plain doubles, they reach numpy in one copy."""

    def add_frames(self, condition: str, frames: Sequence[dict[str, Any]]) -> None:
        """Add a condition's next frames, and drop those that are more than `KEPT_S` old."""
        with self._lock:
            self._frames[condition].extend(frames)
            self._frame_counts[condition] += len(frames)

    def add_updates(self, stage: str, rows: Iterable[Mapping[str, float]]) -> None:
        """Add rows of `training.csv`, one for each PPO update, to the learning curve of a stage of training."""
        numbers = [row.get(column, np.nan) for row in rows for column in REWARD_COLUMNS]
        with self._lock:
            self._rewards.setdefault(stage, array("d")).extend(numbers)

    def show(self, condition: str, **state: Any) -> None:
        """Change what the page says about a condition.

        Args:
            condition: The condition's name.
            **state: Any of `status`, a line of text; `controls`, the values of the sliders and the switch, or None to
                hide them; and `training`, whether this condition is the one that is being trained.
        """
        with self._lock:
            self._states[condition] = self._states[condition] | state

    def description(self) -> dict[str, Any]:
        """Return all that the page needs to know once, such as each condition's tubes, ready to send as JSON."""
        return self._settings | {
            "coordinates": self._body.coordinate_names,
            "groups": GROUPS,
            "conditions": {name: _describe_condition(name, scene) for name, scene in self.scenes.items()},
            "look": _drawing_constants(),
            "training": bool(self._rewards),
        }

    def news(self, condition: str, after: int) -> dict[str, Any]:
        """Return what has happened in a condition since the page last asked, ready to send as JSON.

        Args:
            condition: The condition that the page shows.
            after: How many of that condition's frames had been added when the page last asked.

        Returns:
            The `frames` that have been added since and are still kept, the value of `after` to give `next` time, the
            state of all the `conditions` as `show` set it, and a sentence on the `strength` of the current body.
        """
        with self._lock:
            kept_frames = list(self._frames[condition])
            frame_count = self._frame_counts[condition]
            states = dict(self._states)
        dropped_count = frame_count - len(kept_frames)
        new_frames = kept_frames[max(0, after - dropped_count) :]
        frames = self._prepare_frames(self.scenes[condition], new_frames) if new_frames else []
        strength = self._describe_strength(np.array(kept_frames[-1]["f0"])) if kept_frames else ""
        return {"next": frame_count, "frames": frames, "conditions": states, "strength": strength}

    def rewards(self) -> dict[str, list[list[float]]]:
        """Return the learning curve of each stage of training, as points whose numbers are the `REWARD_COLUMNS`."""
        with self._lock:
            curves = {stage: np.array(numbers) for stage, numbers in self._rewards.items()}
        return {stage: _thinned(numbers.reshape(-1, len(REWARD_COLUMNS))) for stage, numbers in curves.items()}

    def _describe_strength(self, f0: np.ndarray) -> str:
        """Return sentences on the weak side and the changed muscle groups of a body with these shares of its force."""
        groups = groups_in_words(self._body, f0)
        if not groups:
            return "Normal strength."
        return f"Weak side: {sides_in_words(weak_sides(self._body, f0))} {groups}"

    def _prepare_frames(self, scene: Scene, frames: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """Return the frames in the form that the page draws, which `page.js` describes.

        They are converted together as arrays, because the time that this takes is lost to training.
        """
        arrays = {}
        for name in frames[0]:
            arrays[name] = np.array([frame[name] for frame in frames])
        qpos = arrays["qpos"]
        reference = arrays["reference"]
        placements, reference_placements = np.split(scene.place(*qpos, *reference), 2)
        activation = np.where(arrays["f0"] > 0, arrays["activation"], 0)  # A paralysed muscle is shown at rest.
        columns = _json_lists(
            {
                "position": qpos[:, :2],
                "placement": placements.reshape(len(frames), -1),
                "referencePlacement": reference_placements.reshape(len(frames), -1),
                "lift": [scene.camera_lift(placement) for placement in placements],
                "angles": np.degrees(qpos[:, FIRST_JOINT:]),
                "reference": np.degrees(reference[:, FIRST_JOINT:]),
                "activation": activation,
                "f0": arrays["f0"],
                "groups": activation @ self._body.group_shares.T,
                "torques": arrays["exo_torque"][:, scene.motor_indices],
                "slope": arrays["slope"],
                "reward": arrays["reward"],
                "fell": arrays["fell"],
            }
        )
        scale = scene.skeleton.scale
        edges = map(outline_lines, arrays["outline"], qpos[:, :2], [scale] * len(frames))
        columns["edges"] = [np.nan_to_num(ends).round(DECIMALS).tolist() for ends in edges]
        return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


def _describe_condition(name: str, scene: Scene) -> dict[str, Any]:
    """Return a condition's label and colour, with the attributes of its scene that the page draws from."""
    return {
        "label": STAGE_LABELS[name],
        "colour": STAGE_COLOURS[name],
        "motors": scene.motors,
        "maxTorque": scene.max_torque,
        "walker": _json_lists(asdict(scene.walker)),
        "ghost": _json_lists(asdict(scene.ghost)),
        "dials": scene.dials.tolist(),
        "scale": scene.skeleton.scale,
    }


def _drawing_constants() -> dict[str, Any]:
    """Return the numbers and colours among the constants of `picture` and `raster`, so that the page draws alike."""
    names = vars(picture) | vars(raster)
    return {name: value for name, value in names.items() if name.isupper() and isinstance(value, int | float | tuple)}


def _thinned(points: np.ndarray) -> list[list[float]]:
    """Return a learning curve without its incomplete points, averaged down if it is long but keeping its extremes."""
    points = points[np.isfinite(points).all(axis=1)]
    if len(points) == 0:
        return []
    samples, means, lowest, highest = points.T
    groups = min(len(points), MOST_REWARD_POINTS)
    edges = np.arange(groups + 1) * len(points) // groups
    starts, ends = edges[:-1], edges[1:]
    thinned = [
        samples[ends - 1],
        np.add.reduceat(means, starts) / (ends - starts),
        np.minimum.reduceat(lowest, starts),
        np.maximum.reduceat(highest, starts),
    ]
    return np.column_stack(thinned).tolist()


def _json_lists(arrays: Mapping[str, Any]) -> dict[str, Any]:
    """Return each array as nested lists of finite numbers. JSON has no NaN, which a failing simulation may produce."""
    lists = {}
    for name, values in arrays.items():
        finite = np.nan_to_num(np.asarray(values, float)).clip(-LARGEST_NUMBER, LARGEST_NUMBER)
        lists[name] = finite.round(DECIMALS).tolist()
    return lists
