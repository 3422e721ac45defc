"""Start Ray on this machine, where it contacts nothing, or join the cluster that the user named."""

import os
import secrets
import socket
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any

from exo.errors import ExoError, import_extra
from exo.files import SCRATCH_PREFIX

QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0"}
LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
"""Without it Ray swaps 127.0.0.1 for the machine's outer address. It is read when Ray is imported."""
CONNECTING_S = 10.0
TOKEN = secrets.token_hex(32)
"""Keeps this machine's other users out. Ray remembers the first that it reads, so there is one for the process."""


@contextmanager
def ray_cluster(workers: int, address: str = "") -> Iterator[None]:
    """With no workers, Ray is not even imported. A connection that the caller already has is used, and left open."""
    if not workers:
        yield
        return
    with ExitStack() as stack:
        if "ray" not in sys.modules and not address:
            os.environ.update(LOOPBACK)  # it stays, as the record of how Ray was imported
        stack.enter_context(environment(QUIET))
        ray = import_extra("ray", "tune")
        if not ray.is_initialized():
            stack.enter_context(_joined(ray, address) if address else _started(ray, workers))
        if (cores := ray.cluster_resources().get("CPU", 0)) < workers:
            raise ExoError(f"The Ray cluster has {cores:g} cores, too few for {workers}. Ask for no more than that.")
        yield


@contextmanager
def environment(variables: dict[str, str]) -> Iterator[None]:
    """Ray takes many of its options from nowhere else."""
    earlier = {name: os.environ.pop(name) for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(earlier)


def check_shared(folder: Path) -> None:
    """Trials and a study's walkers keep their checkpoints in the folder, whichever node they run on."""
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    nodes = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
    with tempfile.NamedTemporaryFile(dir=folder.absolute(), prefix=SCRATCH_PREFIX) as probe:
        sees: Any = ray.remote(num_cpus=0)(lambda path: os.path.exists(path))
        for node in nodes if len(ray.nodes()) > 1 else ():
            there = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
            if not ray.get(sees.options(scheduling_strategy=there).remote(probe.name)):
                raise ExoError(
                    f"The node {node['NodeManagerAddress']} does not see {folder}. "
                    "Choose an --out that every node mounts at the same path."
                )


def map_unordered(work: Callable[..., Any], jobs: Sequence[tuple[Any, ...]], workers: int) -> Iterator[Any]:
    """Each job's result as it comes, from at most `workers` at once. Ray repeats a job whose process dies."""
    if not workers:
        yield from (work(*job) for job in jobs)
        return
    import ray

    task = ray.remote(num_cpus=1)(lambda *job: work(*deepcopy(job)))  # Ray's arrays are read-only
    waiting, running = list(jobs), list[Any]()
    while waiting or running:
        while waiting and len(running) < workers:
            running.append(task.remote(*waiting.pop(0)))
        done, running = ray.wait(running)
        try:
            yield ray.get(done[0])
        except ray.exceptions.RayTaskError as error:  # an `ExoError` comes back as it was raised
            raise (error.cause if isinstance(error.cause, ExoError) else error) from None


@contextmanager
def _started(ray: Any, cores: int) -> Iterator[None]:
    if not LOOPBACK.items() <= os.environ.items():
        raise ExoError(
            "Ray was imported earlier, so it would listen on this machine's outer address. "
            "Set RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0 before importing it, or call ray.init yourself."
        )
    with tempfile.TemporaryDirectory(prefix="exo-ray-") as home:
        # Unless this file is in its home folder, Ray asks the clouds' metadata addresses where it is running.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        try:
            token = os.environ.get("RAY_AUTH_TOKEN", TOKEN)
            with environment({"HOME": home, "USERPROFILE": home, "RAY_AUTH_TOKEN": token}):
                ray.init("local", num_cpus=cores, num_gpus=0, include_dashboard=False, logging_level="error")
        except Exception as error:  # Ray raises nothing more exact
            raise ExoError(f"Ray did not start, as can happen on a very busy machine: {error}") from error
        try:
            yield
        finally:
            ray.shutdown()


@contextmanager
def _joined(ray: Any, address: str) -> Iterator[None]:
    try:
        if address != "auto":  # Ray itself would try for many minutes
            host, _, port = address.rpartition(":")
            socket.create_connection((host.strip("[]"), int(port)), CONNECTING_S).close()
        ray.init(address, logging_level="error")
    except (OSError, RuntimeError) as error:
        raise ExoError(f"Cannot join the Ray cluster at {address}: {error}") from error
    try:
        yield
    finally:
        ray.shutdown()
