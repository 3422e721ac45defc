"""Train a muscle-driven walker and an exoskeleton that helps it. docs/architecture.md is the map of the package.

Importing it also registers its environments with Gymnasium.
"""

import os

import gymnasium
import lazy_loader

__version__ = "0.1.0"
# The public names are in __init__.pyi. They load on first use, so that `import exo` needs neither torch nor MuJoCo.
__getattr__, __dir__, _lazy_names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _lazy_names if name not in ("analysis", "config")]  # those two are packages


def _register(name: str, factory: str, **settings: str) -> None:
    """Register the Gymnasium environment `exo/NAME`, which this function of `exo.environments` makes."""
    entry_point = f"exo.environments:{factory}"
    gymnasium.register(f"exo/{name}", entry_point, vector_entry_point=f"{entry_point}_batch", kwargs=settings)


_register("Walker-v1", "make_walker")
_register("Assist-v1", "make_assist")
_register("Imitate-v0", "make_walker", recipe="imitate", body="rigid")
_register("ImitateAssist-v0", "make_assist", recipe="imitate", body="rigid")
# Of these two, Gymnasium itself would say to use v1, which is another body.
gymnasium.register("exo/Walker-v0", "exo.environments:refuse_renamed", kwargs={"new_name": "exo/Imitate-v0"})
gymnasium.register("exo/Assist-v0", "exo.environments:refuse_renamed", kwargs={"new_name": "exo/ImitateAssist-v0"})

# OpenMP reads this when torch loads. Without it, torch's idle threads spin, and take the cores from the physics.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
# Arrow reads this when it loads. With its own allocator, numpy could not reuse the memory that Arrow has freed.
os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
