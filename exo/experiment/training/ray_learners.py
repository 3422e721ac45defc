"""A stage's learners as Ray actors. Ray only places them and carries the orders: they exchange as on one machine."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import ray
from ray.exceptions import ObjectLostError, RayActorError

from exo.errors import LostLearnerError
from exo.experiment.training.learners import Learner, Learners, Method, Order, received, request


class _OnNode(Learner):
    def __init__(self, rank: int, size: int) -> None:
        super().__init__(rank, size, ray.util.get_node_ip_address())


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
def on_ray(order: Order, size: int) -> Iterator[Learners]:
    """A core each. If a node's death has left too few, they share what there is."""
    cores = min(1, ray.cluster_resources().get("CPU", 0) // size)
    actor: Any = ray.remote(num_cpus=cores, scheduling_strategy="SPREAD")(_OnNode)
    learners = _Actors([actor.remote(rank, size) for rank in range(size)])
    try:
        learners.ask("begin", order, _Actors(learners.actors[:1]).ask("listening")[0] if size > 1 else None)
        yield learners
    finally:
        for each in learners.actors:
            ray.kill(each)
