"""The command `python -m tools.docs.generate`, which rewrites the tables of the README and the docs.

A page marks a table's place with the line `<!-- generated: NAME -->` before it, and `<!-- end -->` after it.
"""

import re
from pathlib import Path

from tools.docs import activity_tables, check_tables, clinic_tables, run_tables, study_tables

ROOT = Path(__file__).parents[2]
"""The repository's folder."""
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
"""The files that may hold generated tables."""
TABLES = run_tables.TABLES | study_tables.TABLES | check_tables.TABLES | clinic_tables.TABLES | activity_tables.TABLES
"""The function that returns each table, by its name."""
BLOCK = re.compile(r"<!-- generated: (\w+) -->\n.*?<!-- end -->", re.DOTALL)
"""Matches a table with its two marks, and captures its name."""


def filled(page: str) -> str:
    """Return a page's text with each of its generated tables made afresh."""

    def regenerated(block: re.Match[str]) -> str:
        name = block[1]
        return f"<!-- generated: {name} -->\n{TABLES[name]()}\n<!-- end -->"

    return BLOCK.sub(regenerated, page)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(filled(path.read_text("utf-8")), "utf-8")
