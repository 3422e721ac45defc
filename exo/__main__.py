"""`exo NAME` is `python -m exo.NAME`."""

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
    "export": "write a run for OpenSim, or its exo agent as ONNX or C",
    "optimise": "tune a controller or a device with CMA-ES",
    "tune": "search for settings with Ray Tune",
    "study": "run a grid of settings over seeds",
    "bench": "measure speed and memory on this machine",
}


@command
def main(argv: list[str]) -> None:
    if not argv or argv[0] in ("-h", "--help"):
        listing = "\n".join(f"  {name:<9} {purpose}" for name, purpose in COMMANDS.items())
        print(f"usage: exo COMMAND [--help]\n\n{listing}\n\nExample: exo train --model crippled_knee")
    elif argv[0] == "--version":
        print(f"exo {__version__}")
    elif argv[0] not in COMMANDS:
        raise unknown("command", argv[0], COMMANDS)
    else:
        module = f"exo.{argv[0]}.__main__" if argv[0] in ("motion", "export") else f"exo.{argv[0]}"
        importlib.import_module(module).main(argv[1:])


if __name__ == "__main__":
    main()
