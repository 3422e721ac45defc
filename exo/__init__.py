"""Train a muscle-driven walker and an exoskeleton that helps it. docs/architecture.md is the map of the package."""

import os

import gymnasium
import lazy_loader

__version__ = "0.1.0"
# The public names are in __init__.pyi. They load on first use, so that `import exo` needs neither torch nor MuJoCo.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name not in ("analysis", "config")]

os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # before torch loads, or its idle threads spin against the physics
for _name in ("Walker", "Assist"):
    _factory = f"exo.environments:make_{_name.lower()}"
    for _version, _own in enumerate([{}, {"reward": "auto"}]):  # the rigid body, then the everyday one
        gymnasium.register(f"exo/{_name}-v{_version}", _factory, vector_entry_point=f"{_factory}_batch", kwargs=_own)
