"""A report's page: one HTML file that holds its own pictures, runs no script and fetches nothing."""

import base64
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from exo import __version__
from exo.errors import ExoError
from exo.files import read_text, write_file
from exo.viz.figures.curves import LAYOUTS, gait_figure
from exo.viz.figures.panels import save
from exo.viz.gait import Gait
from exo.viz.report.tables import Table, gait_tables

SIGNATURE = '<meta name="generator" content="exo'
CYCLE_CAPTION = (
    "Mean ± SD over the gait cycle, from each leg's own heel strike, with a tick on the axis at toe-off. "
    "The reference is drawn over the cycles of the first condition."
)


@dataclass(frozen=True)
class Picture:
    heading: str
    caption: str
    source: str
    """A data URL."""
    files: str


@dataclass
class Section:
    heading: str
    notes: list[str] = field(default_factory=list)
    parts: list[Picture | Table] = field(default_factory=list)
    folded: list[Table] = field(default_factory=list)
    """Tables that open on a click."""


class Page:
    def __init__(self, path: Path, figures: Path) -> None:
        """`figures` is the folder that each figure is saved in."""
        if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
            raise ExoError(f"The report {path} must be a file whose name ends in .html.")
        if path.exists() and path.stat().st_size and SIGNATURE not in read_text(path)[:500]:
            raise ExoError(f"{path} exists and is not a report of exo's. Move it, or choose another name with --out.")
        self.path, self.figures = path, figures
        self.sections: list[Section] = []

    def section(self, heading: str, *notes: str) -> Section:
        self.sections.append(Section(heading, list(notes)))
        return self.sections[-1]

    def add_figure(self, name: str, figure: Figure | None, heading: str, caption: str) -> None:
        """Save it and show it in the latest section."""
        if figure is not None:
            self.add_picture(save(figure, self.figures / name)[::-1], heading, caption)

    def add_picture(self, files: Sequence[Path], heading: str, caption: str) -> None:
        """Show the first of these files."""
        kind = "svg+xml" if files[0].suffix == ".svg" else "png"
        source = f"data:image/{kind};base64,{base64.b64encode(files[0].read_bytes()).decode()}"
        names = ", ".join(f"{self.figures.name}/{file.name}" for file in files)
        self.sections[-1].parts.append(Picture(heading, caption, source, names))

    def add_gait(self, gaits: Sequence[Gait], *notes: str) -> None:
        """The curves over the cycle where there is one, and against time where there is none. Then the tables."""
        stepping, others = [gait for gait in gaits if gait.over_cycle], [gait for gait in gaits if not gait.over_cycle]
        counts = "; ".join(f"{gait.label} {gait.cycles}" for gait in stepping)
        reasons = [f"{gait.label}: {note}" for gait in gaits for note in gait.notes]
        section = self.section("Gait", *notes, *reasons)
        longest = "The longest episode of each condition, against time."
        for name, layout in LAYOUTS.items():
            intro = (f"{CYCLE_CAPTION} Cycles: {counts}. " if stepping else f"{longest} ") * (not section.parts)
            figure = gait_figure(layout, stepping or others, against_time=not stepping)
            self.add_figure(name, figure, layout.heading, intro + layout.caption)
        if stepping and others:
            figure = gait_figure(LAYOUTS["angles"], others, against_time=True)
            self.add_figure("angles_over_time", figure, "Conditions with no gait cycle", longest)
        tables = gait_tables(gaits)
        section.parts += tables[:1]
        section.folded += tables[1:]

    def write(self, **head: Any) -> Path:
        """`head` is what the template shows above the sections."""
        source = read_text(Path(__file__).with_name("page.html"))
        template = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
        write_file(self.path, template.render(sections=self.sections, version=__version__, **head))
        return self.path


def page_at(out: str | os.PathLike[str]) -> Page:
    """With its figures in NAME_figures beside it."""
    path = Path(out).expanduser()
    return Page(path, path.parent / f"{path.stem}_figures")
