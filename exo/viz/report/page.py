"""A report's page: one HTML file that holds its own pictures, runs no script and fetches nothing."""

import base64
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from exo import __version__
from exo.config.machine import usual_cores
from exo.errors import ExoError
from exo.files import read_text, write_file
from exo.parallel import side_by_side
from exo.viz.figures.curves import LAYOUTS, gait_figure, has_curves
from exo.viz.figures.panels import save
from exo.viz.gait import Gait
from exo.viz.report.tables import Table, gait_tables

SIGNATURE = '<meta name="generator" content="exo'
CYCLE_CAPTION = (
    "Mean ± SD over the gait cycle, from each leg's own heel strike, with a tick on the axis at toe-off. "
    "The reference is drawn over the cycles of the first condition."
)


@dataclass
class Picture:
    heading: str
    caption: str
    source: str = ""
    """A data URL, once the picture is drawn."""
    files: str = ""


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
        self._drawings: list[tuple[Section, Picture, Callable[[], Sequence[Path] | str]]] = []

    def section(self, heading: str, *notes: str) -> Section:
        self.sections.append(Section(heading, list(notes)))
        return self.sections[-1]

    def add_figure(self, name: str, draw: Callable[[], Figure | None], heading: str, caption: str) -> None:
        """To the latest section. It is drawn and saved when the page is written, beside the others."""
        stem = self.figures / name
        self.add_picture(lambda: save(figure, stem)[::-1] if (figure := draw()) else [], heading, caption)

    def add_picture(self, make: Callable[[], Sequence[Path]], heading: str, caption: str, excuse: str = "") -> None:
        """The first of the files that it makes is shown. With an `excuse`, a failure becomes a note that begins so."""

        def attempt() -> Sequence[Path] | str:
            try:
                return make()
            except ExoError as reason:
                if not excuse:
                    raise
                return f"{excuse} {reason}"

        self.sections[-1].parts.append(picture := Picture(heading, caption))
        self._drawings.append((self.sections[-1], picture, attempt))

    def add_gait(self, gaits: Sequence[Gait], *notes: str) -> None:
        """The curves over the cycle where there is one, and against time where there is none. Then the tables."""
        stepping, others = [gait for gait in gaits if gait.over_cycle], [gait for gait in gaits if not gait.over_cycle]
        counts = "; ".join(f"{gait.label} {gait.cycles}" for gait in stepping)
        reasons = [f"{gait.label}: {note}" for gait in gaits for note in gait.notes]
        section = self.section("Gait", *notes, *reasons)
        longest = "The longest episode of each condition, against time."
        for name, layout in LAYOUTS.items():
            intro = (f"{CYCLE_CAPTION} Cycles: {counts}. " if stepping else f"{longest} ") * (not section.parts)
            if has_curves(*(drawn := (layout, stepping or others, not stepping))):
                self.add_figure(name, partial(gait_figure, *drawn), layout.heading, intro + layout.caption)
        if stepping and others:
            figure = partial(gait_figure, LAYOUTS["angles"], others, against_time=True)
            self.add_figure("angles_over_time", figure, "Conditions with no gait cycle", longest)
        tables = gait_tables(gaits)
        section.parts += tables[:1]
        section.folded += tables[1:]

    def write(self, cores: int = 0, **head: Any) -> Path:
        """`head` is what the template shows above the sections."""
        drawings = self._drawings[::-1]  # the last, a filmstrip, is the slowest
        made = side_by_side([make for *_, make in drawings], cores or usual_cores())
        for (section, picture, _), files in zip(drawings, made, strict=True):
            if isinstance(files, str) or not files:
                section.parts = [part for part in section.parts if part is not picture]
                section.notes += [files] if isinstance(files, str) else []
                continue
            kind = "svg+xml" if files[0].suffix == ".svg" else "png"
            picture.source = f"data:image/{kind};base64,{base64.b64encode(files[0].read_bytes()).decode()}"
            picture.files = ", ".join(f"{self.figures.name}/{file.name}" for file in files)
        source = read_text(Path(__file__).with_name("page.html"))
        template = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
        write_file(self.path, template.render(sections=self.sections, version=__version__, **head))
        return self.path


def page_at(out: str | os.PathLike[str]) -> Page:
    """With its figures in NAME_figures beside it."""
    path = Path(out).expanduser()
    return Page(path, path.parent / f"{path.stem}_figures")
