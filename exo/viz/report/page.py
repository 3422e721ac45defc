"""Build a report's page, which is one HTML file that holds its own pictures, runs no script and fetches nothing.

A report adds sections to a `Page`, and figures and tables to the sections. No figure is drawn until `Page.write`, which
draws them all in parallel and fills in the template `page.html`.
"""

import base64
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

import jinja2
from matplotlib.figure import Figure

from exo import __version__
from exo.config.machine import usual_cores
from exo.errors import ExoError
from exo.files import read_text, write_file
from exo.parallel import side_by_side
from exo.viz.cells import Table
from exo.viz.figures.curves import LAYOUTS, gait_figure, has_curves
from exo.viz.figures.panels import save
from exo.viz.gait import Gait
from exo.viz.report.tables import gait_tables
from exo.viz.report.verdict import VerdictCard

SIGNATURE = '<meta name="generator" content="exo'
"""The text that marks a file as one of exo's reports, which may therefore be overwritten."""
SIGNATURE_WITHIN = 500
"""The signature lies within this many characters of the start of a report."""
CYCLE_CAPTION = (
    "Mean ± SD over the gait cycle, from each leg's own heel strike, with a tick on the axis at toe-off. "
    "The reference is drawn over the cycles of the first condition."
)
"""How to read a gait figure that is drawn over the cycle."""
TIME_CAPTION = "The longest episode of each condition, against time."
"""How to read a gait figure that is drawn against time."""


@dataclass
class Picture:
    """A figure or another image in a section of the page."""

    heading: str
    """The heading above it. It may be empty."""
    caption: str
    """The text beneath it."""
    source: str = ""
    """The image as a data URL, once it has been drawn."""
    files: str = ""
    """The paths of its saved files, relative to the page, once it has been drawn."""


@dataclass
class Section:
    """A part of the page that has a heading and a link at the top."""

    heading: str
    """The section's title."""
    notes: list[str] = field(default_factory=list)
    """The sentences that are highlighted beneath the heading."""
    parts: list[Picture | Table] = field(default_factory=list)
    """The pictures and tables, in order."""
    folded: list[Table] = field(default_factory=list)
    """The tables at its end, which stay closed until they are clicked."""


class _PendingPicture(NamedTuple):
    """A picture that has its place on the page but is not drawn yet. `Page.add_picture` explains the last two."""

    section: Section
    picture: Picture
    make: Callable[[], Sequence[Path]]
    failure_note: str

    def draw(self) -> Sequence[Path] | str:
        """Return the picture's files, or the note to show if it failed and may be left out."""
        try:
            return self.make()
        except ExoError as reason:
            if not self.failure_note:
                raise
            return f"{self.failure_note} {reason}"


class Page:
    """A report that is being put together.

    Attributes:
        path: The HTML file that it will be written to.
        figures: The folder that each figure is also saved in, as a PNG and an SVG.
        sections: Its sections so far, in order.
    """

    def __init__(self, path: Path, figures: Path) -> None:
        """Start an empty page. Raise an `ExoError` if `path` is not named as HTML, or is a file but no report."""
        if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
            raise ExoError(f"The report {path} must be a file whose name ends in .html.")
        if path.exists() and path.stat().st_size and SIGNATURE not in read_text(path)[:SIGNATURE_WITHIN]:
            raise ExoError(f"{path} exists and is not a report of exo's. Move it, or choose another name with --out.")
        self.path = path
        self.figures = figures
        self.sections: list[Section] = []
        self._pending: list[_PendingPicture] = []

    def add_section(self, heading: str, *notes: str) -> Section:
        """Add a section at the end of the page, with any notes beneath its heading, and return it."""
        section = Section(heading, list(notes))
        self.sections.append(section)
        return section

    def add_figure(self, name: str, draw: Callable[[], Figure | None], heading: str, caption: str) -> None:
        """Add a matplotlib figure to the last section.

        Args:
            name: The name of the figure's files, without a suffix.
            draw: A function that returns the figure, or None to leave it out. It is called when the page is written.
            heading: The heading above the figure.
            caption: The text beneath the figure.
        """

        def draw_and_save() -> list[Path]:
            figure = draw()
            if figure is None:
                return []
            png, svg = save(figure, self.figures / name)
            return [svg, png]

        self.add_picture(draw_and_save, heading, caption)

    def add_picture(
        self, make: Callable[[], Sequence[Path]], heading: str, caption: str, failure_note: str = ""
    ) -> None:
        """Add an image of any origin to the last section.

        Args:
            make: A function that saves the image and returns its files, of which the page shows the first. It is called
                when the page is written, perhaps in another process. If it returns no file, the picture is left out.
            heading: The heading above the picture.
            caption: The text beneath the picture.
            failure_note: If this is given, an `ExoError` from `make` becomes a note that starts with these words,
                instead of stopping the report.
        """
        section = self.sections[-1]
        picture = Picture(heading, caption)
        section.parts.append(picture)
        self._pending.append(_PendingPicture(section, picture, make, failure_note))

    def add_gait(self, gaits: Sequence[Gait], *notes: str) -> None:
        """Add the section that holds the gait figures and tables of these conditions.

        Conditions that have a gait cycle are drawn over it. Those that have none are drawn against time: in every
        figure if no condition has a cycle, and otherwise in one more figure, of their joint angles.
        """
        with_cycle = [gait for gait in gaits if gait.over_cycle]
        without_cycle = [gait for gait in gaits if not gait.over_cycle]
        gait_notes = [f"{gait.label}: {note}" for gait in gaits for note in gait.notes]
        section = self.add_section("Gait", *notes, *gait_notes)
        against_time = not with_cycle
        if against_time:
            drawn_gaits = without_cycle
            how_to_read = TIME_CAPTION
        else:
            drawn_gaits = with_cycle
            cycle_counts = "; ".join(f"{gait.label} {gait.cycles}" for gait in with_cycle)
            how_to_read = f"{CYCLE_CAPTION} Cycles: {cycle_counts}."
        for name, layout in LAYOUTS.items():
            if not has_curves(layout, drawn_gaits, against_time):
                continue
            is_first_figure = not section.parts
            caption = f"{how_to_read} {layout.caption}" if is_first_figure else layout.caption
            self.add_figure(name, partial(gait_figure, layout, drawn_gaits, against_time), layout.heading, caption)
        if with_cycle and without_cycle:
            draw = partial(gait_figure, LAYOUTS["angles"], without_cycle, against_time=True)
            self.add_figure("angles_over_time", draw, "Conditions with no gait cycle", TIME_CAPTION)
        tables = gait_tables(gaits)
        section.parts += tables[:1]
        section.folded += tables[1:]

    def write(
        self,
        *,
        title: str,
        subtitle: str,
        facts: Sequence[tuple[str, str]] = (),
        notes: Sequence[str] = (),
        verdicts: Sequence[VerdictCard] = (),
        cores: int = 0,
    ) -> Path:
        """Draw and save every picture, write the page, and return its path.

        Args:
            title: The page's title.
            subtitle: The line beneath the title.
            facts: Headings, each with a sentence or two, which are listed beneath the subtitle.
            notes: Sentences that are highlighted beneath the facts.
            verdicts: The cards that come before the first section.
            cores: How many processes may draw at once, or 0 for the usual number on this machine.
        """
        self._draw_pictures(cores or usual_cores())
        source = read_text(Path(__file__).with_name("page.html"))
        template = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
        html = template.render(
            title=title,
            subtitle=subtitle,
            facts=facts,
            notes=notes,
            verdicts=verdicts,
            sections=self.sections,
            version=__version__,
        )
        write_file(self.path, html)
        return self.path

    def _draw_pictures(self, cores: int) -> None:
        """Draw the pending pictures and embed them, and remove from its section any that has nothing to show."""
        slowest_first = self._pending[::-1]  # The last picture is the filmstrip, if there is one.
        results = side_by_side([pending.draw for pending in slowest_first], cores)
        for pending, result in zip(slowest_first, results, strict=True):
            section = pending.section
            if isinstance(result, str):
                section.notes.append(result)
            elif result:
                pending.picture.source = _data_url(result[0])
                pending.picture.files = ", ".join(f"{self.figures.name}/{file.name}" for file in result)
            if not pending.picture.source:
                section.parts = [part for part in section.parts if part is not pending.picture]


def page_at(out: str | os.PathLike[str]) -> Page:
    """Return an empty page that will be written to NAME.html, with its figures in the folder NAME_figures beside it."""
    path = Path(out).expanduser()
    return Page(path, path.parent / f"{path.stem}_figures")


def _data_url(image: Path) -> str:
    """Return the contents of an SVG or a PNG file as a URL that a page can hold."""
    media_type = "image/svg+xml" if image.suffix == ".svg" else "image/png"
    return f"data:{media_type};base64,{base64.b64encode(image.read_bytes()).decode()}"
