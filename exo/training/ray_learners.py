"""Run the learners of a stage on a Ray cluster, each as an actor: a process that Ray starts on one of its nodes.

Ray only places the learners, and carries requests to them. They exchange their gradients directly, as they do on one
machine, so they learn the same.
"""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import ray
from ray.exceptions import ObjectLostError, RayActorError

from exo.errors import LostLearnerError
from exo.parallel import Outcome
from exo.training.learners import LOOPBACK, Learner, Learners, Method, Order, pack_request


@contextmanager
def on_ray(order: Order, size: int, replacing: bool = False) -> Iterator[Learners]:
    """Yield a team of learners, spread over the cluster that this process has joined. They end with the block.

    Args:
        order: What each builds its stage from. If it asks for GPUs, the learners share the cluster's.
        size: How many learners to start. Each claims one core.
        replacing: Whether they replace a team that lost a learner. They then claim no cores, since the lost one's
            node may be gone, and Ray is slow to notice that.
    """
    gpus_per_learner = 0.0
    ppo = order.setup.config.ppo
    if ppo.device == "cuda":
        gpus = ray.cluster_resources().get("GPU", 0)
        if gpus:
            gpus_per_learner = 1 / math.ceil(size / gpus)
        else:
            warnings.warn("The Ray cluster has no GPU, so its learners use their CPUs.", stacklevel=1)
            order = order._replace(setup=order.setup.with_config(ppo=replace(ppo, device="cpu")))

    claims: Any = {"num_cpus": 0 if replacing else 1, "num_gpus": gpus_per_learner}
    actor_class: Any = ray.remote(scheduling_strategy="SPREAD", **claims)(_LearnerActor)
    several_nodes = sum(node["Alive"] for node in ray.nodes()) > 1
    actors = [actor_class.remote(rank, size, several_nodes) for rank in range(size)]
    try:
        meeting_address = None
        if size > 1:
            [meeting_address] = _LearnersOnRay(actors[:1]).ask("host_meeting")
        learners = _LearnersOnRay(actors)
        learners.ask("begin", order, meeting_address)
        yield learners
    finally:
        for actor in actors:
            ray.kill(actor)


class _LearnerActor:
    """A learner on a node. It listens at the node's outer address only if there are other nodes."""

    def __init__(self, rank: int, size: int, several_nodes: bool) -> None:
        host = ray.util.get_node_ip_address() if several_nodes else LOOPBACK
        self._learner = Learner(rank, size, host)

    def answer(self, request: bytes) -> Outcome:
        return Outcome.of(self._learner.answer, request)


class _LearnersOnRay(NamedTuple):
    actors: list[Any]

    def ask(self, method: Method, *arguments: Any) -> list[Any]:
        request = ray.put(pack_request(method, arguments))
        calls = [actor.answer.remote(request) for actor in self.actors]
        results = {}
        pending = calls
        try:
            while pending:
                # Answers are taken as they come, since after one learner's failure the rest may never give theirs.
                [call], pending = ray.wait(pending)
                results[call] = ray.get(call).unwrap()
        except (RayActorError, ObjectLostError):
            raise LostLearnerError("Its process or its node is gone. Is exo installed on every node?") from None
        return [results[call] for call in calls]
