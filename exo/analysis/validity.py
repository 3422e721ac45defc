"""How far the simulation's predictions have been from experiments on people."""

import io

import pandas as pd

from exo.files import asset_folder, read_text


def predictions(scorecard: pd.DataFrame) -> pd.DataFrame:
    """Its predicted changes in energy that have a figure."""
    return scorecard[(scorecard.role == "prediction") & (scorecard.unit == "%") & scorecard.simulated.notna()]


def measured_error() -> str:
    """A sentence for every verdict, from the published scorecard."""
    errors = predictions(pd.read_csv(io.StringIO(read_text(asset_folder("data") / "results" / "scorecard.csv")))).error
    return (
        f"Against {len(errors)} results in people, the everyday walker's changes in energy are off by "
        f"{errors.abs().mean():.0f} points on average, so a smaller one is no finding: see python -m exo.replicate."
    )
