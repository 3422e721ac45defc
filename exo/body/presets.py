"""The bodies and the model files that come with the package, and their names. They are in `models/`."""

from functools import cache
from pathlib import Path

from exo.body.body import Body
from exo.body.lines import Line, load_lines
from exo.files import asset_folder

HEALTHY = "benjasim"
"""The name of the healthy model. It has benjaSIM's everyday body, unless the recipe asks for another."""
RIGID = "benjasim_rigid"
"""The name of benjaSIM's rigid body, which imitates motions. It has no lumbar joint and no passive tissue."""
FOLDERS = {"everyday": "everyday", "former": "former", "rigid": ""}
"""By `Body.kind`, the folder that holds each of benjaSIM's bodies, and that which holds a preset's policies for it."""
GENERAL = "easy"
"""The population that the rigid body's general walker and controller were trained on."""
CLINIC = "clinic"
"""The population that the former body's general walker and controller were trained on."""


def benjasim_folder(kind: str) -> Path:
    """Return the folder of one of benjaSIM's bodies."""
    return asset_folder("models") / HEALTHY / FOLDERS[kind]


def benjasim_body(kind: str = "everyday") -> Body:
    """Return benjaSIM's healthy body of this `Body.kind`."""
    return Body.load(benjasim_folder(kind))


def lines_of(body: Body) -> tuple[Line, ...]:
    """Return the lines of action of a body's muscles, or none if they are not known. benjaSIM's bodies share theirs."""
    return _benjasims_lines() if not body.lines and body.credit.startswith("Derived from MyoLeg") else body.lines


@cache
def _benjasims_lines() -> tuple[Line, ...]:
    return load_lines(asset_folder("models") / HEALTHY)


def preset_files() -> dict[str, Path]:
    """Return each preset's model file by name. Its bundled policies are in the folder of that name, beside it."""
    folder = asset_folder("models")
    return {path.stem: path for kind in ("crippled", "patients") for path in sorted(folder.glob(f"{kind}/*.toml"))}


def presets() -> list[str]:
    """Return the name of every preset, with the healthy model first."""
    return [HEALTHY, *preset_files()]
