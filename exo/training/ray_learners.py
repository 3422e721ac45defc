"""A stage's learners as Ray actors. Ray only places them and carries the orders: they exchange as on one machine."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import ray
from ray.exceptions import ObjectLostError, RayActorError

from exo.errors import LostLearnerError
from exo.parallel import received
from exo.training.learners import LOOPBACK, Learner, Learners, Method, Order, request


class _OnNode(Learner):
    def __init__(self, rank: int, size: int, apart: bool) -> None:
        super().__init__(rank, size, ray.util.get_node_ip_address() if apart else LOOPBACK)


class _Actors(NamedTuple):
    actors: list[Any]

    def ask(self, method: Method, *arguments: Any) -> list[Any]:
        message = ray.put(request(method, arguments))
        calls, results = [actor.answer.remote(message) for actor in self.actors], dict[Any, Any]()
        try:
            while waiting := [call for call in calls if call not in results]:
                [call], _ = ray.wait(waiting)  # as they come: after one's failure the rest may never answer
                results[call] = received(*ray.get(call))
        except (RayActorError, ObjectLostError):
            raise LostLearnerError("Its process or its node is gone. Is exo installed on every node?") from None
        return [results[call] for call in calls]


@contextmanager
def on_ray(order: Order, size: int, replacing: bool = False) -> Iterator[Learners]:
    """A core each. Replacements claim none: their node may be gone, and Ray is slow to notice that."""
    gpus = ray.cluster_resources().get("GPU", 0) * (order.setup.config.ppo.device == "cuda")
    if order.setup.config.ppo.device == "cuda" and not gpus:
        warnings.warn("The Ray cluster has no GPU, so its learners use their CPUs.", stacklevel=1)
        order = order._replace(setup=order.setup.with_config(ppo=replace(order.setup.config.ppo, device="cpu")))
    claims: Any = {"num_cpus": int(not replacing), "num_gpus": gpus and 1 / math.ceil(size / gpus)}
    actor: Any = ray.remote(scheduling_strategy="SPREAD", **claims)(_OnNode)
    apart = sum(node["Alive"] for node in ray.nodes()) > 1
    learners = _Actors([actor.remote(rank, size, apart) for rank in range(size)])
    try:
        learners.ask("begin", order, _Actors(learners.actors[:1]).ask("listening")[0] if size > 1 else None)
        yield learners
    finally:
        for each in learners.actors:
            ray.kill(each)
