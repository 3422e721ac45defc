"""The bodies and the model files that come with the package, and their names. They are in `models/`."""

from pathlib import Path

from exo.body.body import Body
from exo.files import asset_folder

HEALTHY = "benjasim"
"""The name of the healthy model. It has benjaSIM's everyday body, unless the recipe asks for the rigid one."""
RIGID = "benjasim_rigid"
"""The name of benjaSIM's rigid body, which imitates motions. It has no lumbar joint and no passive tissue."""
EVERYDAY = "everyday"
"""The name of the folder that holds the everyday body, and of the one that holds a preset's policies for it."""
GENERAL = "easy"
"""The population that the rigid body's general walker and controller were trained on."""
CLINIC = "clinic"
"""The population that the everyday body's general walker and controller were trained on."""


def benjasim_body(rigid: bool = False) -> Body:
    """Return benjaSIM's healthy body: the everyday one, or the rigid one."""
    folder = asset_folder("models") / HEALTHY
    return Body.load(folder if rigid else folder / EVERYDAY)


def preset_files() -> dict[str, Path]:
    """Return each preset's model file by name. Its bundled policies are in the folder of that name, beside it."""
    folder = asset_folder("models")
    return {path.stem: path for kind in ("crippled", "patients") for path in sorted(folder.glob(f"{kind}/*.toml"))}


def presets() -> list[str]:
    """Return the name of every preset, with the healthy model first."""
    return [HEALTHY, *preset_files()]
