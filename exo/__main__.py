"""The `exo` program, which hands its arguments to a command: `exo NAME` does what `python -m exo.NAME` does."""

import importlib

from exo import __version__
from exo.cli import command
from exo.errors import unknown

COMMANDS = {
    "exam": "say what a patient's clinical exam becomes in the body",
    "train": "train a walker and its exoskeleton, and say whether the device helped",
    "evaluate": "record a run or a bundled model, and say whether the device helped",
    "play": "watch a walker, live or as a video",
    "motion": "read a motion file, and show how it would be imitated",
    "report": "rebuild a report, compare runs, or export CSV",
    "validate": "compare a walker with normal ranges and a measured trial",
    "calibrate": "set the everyday walker's balance, energy and gait against people's",
    "replicate": "repeat published experiments on people, and score the predictions",
    "replay": "check an episode's joint moments against MyoSuite's full MyoLeg",
    "export": "write a run for OpenSim, or its controller as ONNX or C",
    "design": "choose a device's actuators, gears and springs under limits on mass, heat and battery",
    "optimise": "tune a written controller's parameters with CMA-ES",
    "tune": "search for settings with Ray Tune",
    "study": "run a grid of settings over seeds",
    "bench": "measure speed and memory on this machine",
}
"""What each command does, by its name, in the order that `exo --help` lists them."""
PACKAGES = ("motion", "export")
"""The commands that share their name with a package, and so are in its `__main__.py`."""


@command
def main(argv: list[str]) -> None:
    """Run the command that the first word names, with the other words as its arguments. With none, list them all."""
    if not argv or argv[0] in ("-h", "--help"):
        listing = "\n".join(f"  {name:<9} {purpose}" for name, purpose in COMMANDS.items())
        print(f"usage: exo COMMAND [--help]\n\n{listing}\n\nExample: exo train --model crippled_knee")
        return
    name, *arguments = argv
    if name == "--version":
        print(f"exo {__version__}")
        return
    if name not in COMMANDS:
        raise unknown("command", name, COMMANDS)
    module = f"exo.{name}.__main__" if name in PACKAGES else f"exo.{name}"
    importlib.import_module(module).main(arguments)


if __name__ == "__main__":
    main()
