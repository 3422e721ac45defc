"""A folder of studies of formats 1 to 6, as this version reads it.

Such a folder names each walker by a key that was made in another way. A walker's own folder is a run, which holds all
that decided it, so its key can be made again. Nothing is moved or deleted: the marker notes where each one lies.
"""

import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from exo.errors import ExoError, LaterFormatError
from exo.recording.layout import Layout
from exo.recording.migrations.model import NORMS_OF_FORMAT_2
from exo.recording.plan import Plan

DEFAULTS: dict[int, dict[str, Any]] = {
    1: {"ppo.epochs": 3, "reward": "default", "budget.scratch": 1_500_000},
    2: {"reward": "default"},
}
"""By format, the settings whose defaults were then others. From format 4, the marker holds them."""
FORMER_BODY = {"body": "former"}
"""Up to `LAST_ON_FORMER_BODY`, a walker that did not imitate had what is now the former body."""
LAST_ON_FORMER_BODY = 4
FORMER_PRESETS = Path(__file__).with_name("former_presets")
"""The folder of each preset that was another patient in those formats."""


def with_former_presets(changes: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Return a case's changes, by dotted name, with its preset and its grades as they were in such a folder."""
    changes = {"model.norms.grade": NORMS_OF_FORMAT_2["grade"], **changes}
    for path in FORMER_PRESETS.glob("*.toml"):
        if path.stem == changes.get("model", defaults.get("model")):
            return changes | {"model": str(path)}
    return changes


def upgraded_marker(
    marker: Mapping[str, Any],
    walkers: Path,
    key_of: Callable[[Path, str, int, str], str],
    digest_of: Callable[[Path], str],
) -> dict[str, Any]:
    """Return a folder's `defaults`, and its `stored_walkers`: the name of each walker's folder, by its key.

    Args:
        marker: What the folder's `studies.json` holds.
        walkers: The folder that holds a run for each walker.
        key_of: Returns a walker's key from its run, its condition, its samples and its origin. The origin is the key
            of the training that it started from, or the digest of its first weights, or empty for random ones.
        digest_of: Returns the digest of the weights in a checkpoint.
    """
    runs = [run for run in sorted(walkers.glob("*/")) if Layout(run).config.is_file()]
    # The others start from the healthy walkers. Of two that come to one key, a finished one is kept.
    runs.sort(key=lambda run: (not run.name.startswith("healthy"), not (run / "done").exists()))
    names: dict[str, str] = {}
    healthy_keys: dict[str, list[str]] = {}  # by the digest of the trained weights
    for run in runs:
        try:
            plan = Plan.load(run)
            condition = next(iter(plan.stages), "healthy")
            start = plan.start_of(run, condition)
            first_weights = digest_of(start) if start.is_file() else ""
            origins = [first_weights, *healthy_keys.get(first_weights, [])]
            keys = [key_of(run, condition, plan.samples, origin) for origin in origins]
            keys = [key for key in keys if key not in names]
            if condition == "healthy" and (run / "done").exists():
                healthy_keys.setdefault(digest_of(Layout(run).best("healthy")), []).extend(keys)
            names |= dict.fromkeys(keys, run.name)
        except LaterFormatError:
            raise
        except (ExoError, OSError) as error:
            warnings.warn(f"The walker in {run} stays there, but no study will use it: {error}", stacklevel=1)
    body = FORMER_BODY if marker["format"] <= LAST_ON_FORMER_BODY else {}
    defaults = body | DEFAULTS.get(marker["format"], {})
    if isinstance(marker.get("defaults"), dict):
        defaults |= marker["defaults"]
    return {"defaults": defaults, "stored_walkers": names}
