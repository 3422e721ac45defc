"""Collect the first episodes and seconds of a recording, so that gait analysis takes bounded memory."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from exo.recording.episodes import read_chunks

MOST_ROWS = 200_000
"""The most rows in an excerpt, unless its first episode alone has more."""
LONGEST_S = 60.0
"""The most seconds that an excerpt takes of each episode."""
KEPT_METADATA = ("cyclic", "settling_s", "steady_until_s", "activity", "body_mass_kg")
"""The metadata that an excerpt carries over. It is little, since pandas copies it in every operation."""


class Excerpt:
    """The start of a recording, collected from the chunks of rows in which the recording is read.

    Call `read`, or give each chunk to `add` and then call `recording`.

    Attributes:
        episodes: How many episodes it holds.
        seconds: How much of each episode it holds.
        whole: Whether that is all of the recording.
    """

    def __init__(self, metadata: Mapping[str, Any], select_columns: Callable[[pd.DataFrame], pd.DataFrame]) -> None:
        """Start an empty excerpt.

        Args:
            metadata: The recording's metadata.
            select_columns: A function that takes a chunk and returns its rows with just the columns to keep.
        """
        rows_per_episode = min(metadata["rows"], round(LONGEST_S * metadata["rate"]))
        self.episodes = min(metadata["episodes"], max(1, MOST_ROWS // rows_per_episode))
        self.seconds = min(metadata["seconds"], LONGEST_S)
        self.whole = rows_per_episode == metadata["rows"] and self.episodes == metadata["episodes"]
        # Halfway between the last row to keep and the next, so that rounding cannot move a row across it.
        self._cutoff_s = (rows_per_episode - 0.5) / metadata["rate"]
        self._metadata = {key: metadata[key] for key in KEPT_METADATA if key in metadata}
        self._metadata["rows"] = rows_per_episode
        self._metadata["episode_mass_kg"] = (metadata.get("episode_mass_kg") or [])[: self.episodes]
        self._select_columns = select_columns
        self._chunks: list[pd.DataFrame] = []

    def add(self, chunk: pd.DataFrame) -> None:
        """Keep those of a chunk's rows that belong in the excerpt."""
        belongs = (chunk["episode"] < self.episodes) & (chunk["time"] <= self._cutoff_s)
        if belongs.any() or not self._chunks:  # even an empty first chunk gives the columns
            self._chunks.append(self._select_columns(chunk).loc[belongs])

    def recording(self) -> pd.DataFrame:
        """Return the rows kept so far, by episode and then time, with the metadata that gait analysis needs."""
        recording = pd.concat(self._chunks).sort_values(["episode", "time"], ignore_index=True)
        self._chunks = [recording]  # so that the rows are not held twice
        recording.attrs = self._metadata
        return recording

    def read(self, path: Path, pattern: str) -> pd.DataFrame:
        """Add every chunk of a recording's file, with the columns that `pattern` finds, and return the rows kept."""
        for chunk in read_chunks(path, pattern):
            self.add(chunk)
            if chunk["episode"].min() >= self.episodes:  # later chunks are of the same episodes, or of later ones
                break
        return self.recording()
