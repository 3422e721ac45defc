"""`python -m tools.docs.generate` rewrites the tables of the README and the docs from data/results/."""

import re
from pathlib import Path

from tools.docs import clinic_tables, run_tables, study_tables

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TABLES = run_tables.TABLES | study_tables.TABLES | clinic_tables.TABLES
BLOCK = re.compile(r"<!-- generated: (\w+) -->\n.*?<!-- end -->", re.DOTALL)


def filled(page: str) -> str:
    return BLOCK.sub(lambda block: f"<!-- generated: {block[1]} -->\n{TABLES[block[1]]()}\n<!-- end -->", page)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(filled(path.read_text("utf-8")), "utf-8")
