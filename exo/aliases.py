"""The released imports whose code has moved. Each loads its new home on first use."""

import pkgutil
import sys
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from typing import Any

MOVED = {
    "exo.experiment.trained": {"open_trained": "exo.experiment.conditions:open_trained"},
    "exo.experiment.validation": {"validate": "exo:validate_run"},
    "exo.motion.hints": {"Hints": "exo:Hints"},
    "exo.motion.prepare": {"prepare": "exo:prepare_motion"},
    "exo.motion.read": {"read_motion": "exo:read_motion"},
    "exo.motion.storage": {"read_storage": "exo:read_storage"},
    "exo.viz.report": {"plot": "exo:plot"},
    "exo.viz.table": {"summary_table": "exo:summary_table"},
}


def register_aliases() -> None:
    """Two of the old modules are packages now, and the others are made here."""
    for path, names in MOVED.items():
        parent, _, name = path.rpartition(".")
        module = import_module(path) if find_spec(path) else module_from_spec(ModuleSpec(path, None))
        vars(module).update(__getattr__=partial(_resolve, path, names), __all__=list(names))
        sys.modules[path] = vars(import_module(parent))[name] = module


def _resolve(path: str, names: dict[str, str], name: str) -> Any:
    if name not in names:
        raise AttributeError(f"module {path!r} has no attribute {name!r}")
    return pkgutil.resolve_name(names[name])
