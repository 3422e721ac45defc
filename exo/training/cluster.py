"""Start Ray on this machine or join the cluster that the user named, and run jobs on it.

Ray is the optional library that runs searches, studies and learners over many cores or machines. Left to itself it
listens at the machine's outer address and contacts servers on the internet. A Ray that is started here does neither.
"""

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

QUIET_VARIABLES = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0"}
"""Environment variables that keep Ray from reporting its use, and from warning about jobs that claim no GPU."""
LOOPBACK_VARIABLES = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
"""Without this, Ray swaps 127.0.0.1 for the machine's outer address. It is read when Ray is imported."""
CONNECT_TIMEOUT_S = 10.0
"""How long to wait for a cluster's address to answer, in s."""
AUTH_TOKEN = secrets.token_hex(32)
"""Keeps this machine's other users out of a local Ray. Ray remembers the first that it reads, so a process has one."""


@contextmanager
def ray_cluster(workers: int, address: str = "") -> Iterator[None]:
    """Be connected to Ray for the length of the block. A connection that the caller already has is used, and left open.

    Args:
        workers: The cores that are needed. A cluster with fewer is refused. With 0, Ray is not even imported.
        address: The HOST:PORT of a cluster to join, or "auto". If it is empty, Ray is started on this machine.
    """
    if not workers:
        yield
        return
    with ExitStack() as stack:
        if "ray" not in sys.modules and not address:
            os.environ.update(LOOPBACK_VARIABLES)  # they stay set, as the record of how Ray was imported
        stack.enter_context(environment(QUIET_VARIABLES))
        ray = import_extra("ray", "tune")
        if not ray.is_initialized():
            if address:
                _join(ray, address)
            else:
                home = stack.enter_context(tempfile.TemporaryDirectory(prefix="exo-ray-"))
                _start_locally(ray, workers, home)
            stack.callback(ray.shutdown)
        cores = ray.cluster_resources().get("CPU", 0)
        if cores < workers:
            raise ExoError(f"The Ray cluster has {cores:g} cores, too few for {workers}. Ask for no more than that.")
        yield


@contextmanager
def environment(variables: dict[str, str]) -> Iterator[None]:
    """Set environment variables for the length of the block. Ray takes many of its options from nowhere else.

    Any other variable that is set in the block stays set, as Ray needs of those that it sets itself.
    """
    earlier = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(earlier)


def check_shared(folder: Path) -> None:
    """Refuse an output folder that some node of the cluster does not see, since jobs keep their checkpoints in it."""
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    if len(ray.nodes()) <= 1:
        return
    working_nodes = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
    exists: Any = ray.remote(num_cpus=0)(lambda path: os.path.exists(path))
    with tempfile.NamedTemporaryFile(dir=folder.absolute(), prefix=SCRATCH_PREFIX) as probe:
        for node in working_nodes:
            on_that_node = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
            if not ray.get(exists.options(scheduling_strategy=on_that_node).remote(probe.name)):
                raise ExoError(
                    f"The node {node['NodeManagerAddress']} does not see {folder}. "
                    "Choose an --out that every node mounts at the same path."
                )


def map_unordered(work: Callable[..., Any], jobs: Sequence[tuple[Any, ...]], workers: int) -> Iterator[Any]:
    """Call a function for each job on the cluster, and yield the results as they come.

    Args:
        work: The function. Ray calls it again if its process dies.
        jobs: The arguments of each call.
        workers: The most calls to run at once, on a core each. With 0, they take turns in this process.
    """
    if not workers:
        for job in jobs:
            yield work(*job)
        return
    import ray

    task = ray.remote(num_cpus=1)(lambda *job: work(*deepcopy(job)))  # the arrays that Ray delivers are read-only
    waiting = list(jobs)
    running: list[Any] = []
    while waiting or running:
        while waiting and len(running) < workers:
            running.append(task.remote(*waiting.pop(0)))
        [finished], running = ray.wait(running)
        try:
            yield ray.get(finished)
        except ray.exceptions.RayTaskError as error:
            if isinstance(error.cause, ExoError):  # the user should see its message, and not Ray's traceback
                raise error.cause from None
            raise


def _start_locally(ray: Any, cores: int, home: str) -> None:
    """Start a Ray that listens on loopback alone. `home` is an empty folder, which must last for as long as it runs."""
    if any(os.environ.get(name) != value for name, value in LOOPBACK_VARIABLES.items()):
        raise ExoError(
            "Ray was imported earlier, so it would listen on this machine's outer address. "
            "Set RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0 before importing it, or call ray.init yourself."
        )
    # Unless this file is in its home folder, Ray asks the clouds' metadata addresses where it is running.
    Path(home, "ray_bootstrap_config.yaml").write_text("{}")
    token = os.environ.get("RAY_AUTH_TOKEN", AUTH_TOKEN)
    try:
        with environment({"HOME": home, "USERPROFILE": home, "RAY_AUTH_TOKEN": token}):
            ray.init("local", num_cpus=cores, num_gpus=0, include_dashboard=False, logging_level="error")
    except Exception as error:  # Ray raises nothing more exact
        raise ExoError(f"Ray did not start, as can happen on a very busy machine: {error}") from error


def _join(ray: Any, address: str) -> None:
    try:
        if address != "auto":  # Ray itself would keep trying a dead address for many minutes
            host, _, port = address.rpartition(":")
            socket.create_connection((host.strip("[]"), int(port)), CONNECT_TIMEOUT_S).close()
        ray.init(address, logging_level="error")
    except (OSError, RuntimeError) as error:
        raise ExoError(f"Cannot join the Ray cluster at {address}: {error}") from error
