"""Train a muscle-driven walker and an exoskeleton that helps it. docs/architecture.md is the map of the package."""

import os

import gymnasium
import lazy_loader

__version__ = "0.1.0"
# The public names are in __init__.pyi. They load on first use, so that `import exo` needs neither torch nor MuJoCo.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name not in ("analysis", "config")]

os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # before torch loads, or its idle threads spin against the physics
for _task, _factory, _settings in (
    ("Walker-v1", "make_walker", {}),
    ("Assist-v1", "make_assist", {}),
    ("Imitate-v0", "make_walker", {"reward": "default"}),
    ("ImitateAssist-v0", "make_assist", {"reward": "default"}),
):
    _entry = f"exo.environments:{_factory}"
    gymnasium.register(f"exo/{_task}", _entry, vector_entry_point=f"{_entry}_batch", kwargs=_settings)
