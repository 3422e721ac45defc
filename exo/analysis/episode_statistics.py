"""Work out statistics for each episode of a recording that may be too long to hold in memory.

A recording is read in chunks of rows, and an episode may span several. The statistics leave out each episode's
settling time, the first seconds in which the walker gets into its stride.
"""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from exo.analysis.steady import is_steady
from exo.recording.episodes import read_chunks

Collector = Callable[[pd.DataFrame], None]
"""A function that is given each chunk of a recording in turn, and keeps what it needs."""
COMBINED_BY = {"sum": "sum", "count": "sum", "max": "max", "first": "first", "last": "last"}
"""For each statistic of an episode, the aggregation that gives it from the same statistic of the episode's chunks."""


def scan_recording(path: Path, *collectors: Collector, pattern: str = "") -> None:
    """Read a recording's file once, and give each chunk of its rows to every collector.

    Only the columns that `read_chunks` finds by `pattern` are read.
    """
    for chunk in read_chunks(path, pattern):
        for collect in collectors:
            collect(chunk)


class EpisodeStatistics:
    """The `mean`, `sum`, `count`, `max`, `first` and `last` of some quantities, for each episode of one recording.

    Give every chunk of the recording to `add`, and then ask for a statistic by its name.

    Attributes:
        metadata: The recording's metadata.
    """

    def __init__(
        self,
        metadata: Mapping[str, Any],
        measure: Callable[[pd.DataFrame], pd.DataFrame],
        statistics: Iterable[str] = COMBINED_BY,
    ) -> None:
        """Start with no rows.

        Args:
            metadata: The recording's metadata.
            measure: A function from rows of the recording to a table with the same index and a column for each
                quantity. A value of NaN is left out of the statistics.
            statistics: Those that will be asked for. A `mean` needs the `sum` and the `count`.
        """
        self.metadata = metadata
        self._measure = measure
        self._row_counts: list[pd.Series] = []
        self._by_chunk: dict[str, list[pd.DataFrame]] = {statistic: [] for statistic in statistics}

    def add(self, chunk: pd.DataFrame) -> None:
        """Take a chunk of the recording's rows into the statistics."""
        self._row_counts.append(chunk.episode.value_counts())
        settled = chunk[is_steady(chunk.time.to_numpy(), self.metadata)]
        quantities = self._measure(settled).groupby(settled.episode)
        for statistic, tables in self._by_chunk.items():
            tables.append(quantities.agg(statistic))

    def upright(self, episodes: pd.Index) -> pd.Series:
        """Return whether each of these episodes ran to its end. Only a fall ends one early."""
        row_counts = pd.concat(self._row_counts).groupby(level=0).sum()
        return row_counts.reindex(episodes) >= self.metadata["rows"]

    def by_episode(self, statistic: str) -> pd.DataFrame:
        """Return one statistic of each quantity, with a row for each episode that outlasted its settling time."""
        if statistic == "mean":
            return self.by_episode("sum") / self.by_episode("count")
        return pd.concat(self._by_chunk[statistic]).groupby(level=0).agg(COMBINED_BY[statistic])

    def unless_fallen(self, statistic: str) -> pd.DataFrame:
        """Return one statistic of each quantity, with a row for every episode, which is NaN if that episode fell."""
        episodes = pd.RangeIndex(self.metadata["episodes"], name="episode")
        return self.by_episode(statistic).reindex(episodes).where(self.upright(episodes))
