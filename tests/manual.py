"""The examples of a page of the docs."""

import re
from pathlib import Path


def example(page, holding, language="python"):
    """The one that holds these words."""
    text = (Path(__file__).parents[1] / "docs" / page).read_text("utf-8")
    (found,) = [block for block in re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL) if holding in block]
    return found
