"""Decide which segment of the walker carries each body of an OpenSim model.

A model may have many more bodies than the walker has segments: a kneecap, arms, or the parts of a brace. Each
goes with the segment that it is most firmly tied to, whether by a joint, a constraint or a bushing.
"""

from typing import Any

GROUND = "ground"
"""OpenSim's name for the ground, which also stands for the carrier of whatever no segment carries."""

_WELD = 0
"""The rank of the firmest kind of tie."""
_JOINT = 1
"""The rank of any other joint."""
_LOOSE_TIE = 2
"""The rank of any other constraint, or of a bushing."""


def bodies_of(component: Any) -> list[str]:
    """Return the names of the bodies that an OpenSim joint, constraint or force connects, the ground among them."""
    frames = {frame.getAbsolutePathString(): frame for frame in component.getModel().getFrameList()}
    bodies = []
    for socket_name in component.getSocketNames():
        relative_path = component.getSocket(socket_name).getConnecteePath()
        if not relative_path:
            continue
        path = component.getComponent(relative_path).getAbsolutePathString()
        if path in frames:
            bodies.append(frames[path].findBaseFrame().getName())
    return bodies


def find_carriers(
    model: Any, segment_by_main_body: dict[str, str], own_joints: list[str], tie_classes: tuple[str, ...]
) -> dict[str, str]:
    """Return the segment that carries each body, by the body's name. It is `GROUND` for a body tied to no segment.

    Args:
        model: The OpenSim model.
        segment_by_main_body: Each segment's name, under the name of the one body that is known to belong to it.
        own_joints: The paths of the joints that the walker has. They part the segments, and so are not ties.
        tie_classes: Only a component whose class's name ends in one of these is a tie.
    """
    ties = []
    for component in model.getComponentsList():
        class_name = component.getConcreteClassName()
        if not class_name.endswith(tie_classes) or component.getAbsolutePathString() in own_joints:
            continue
        bodies = bodies_of(component)
        rank = _rank(class_name)
        if len(bodies) == 2 and (rank == _WELD or GROUND not in bodies):
            ties.append((rank, bodies))
    # Equal ranks keep their order, since a model lists its own joints before any that were added.
    ties.sort(key=lambda tie: tie[0])

    # Merge the groups at the two ends of each tie in turn, unless each already has a carrier.
    carrier_by_main_body = segment_by_main_body | {GROUND: GROUND}
    body_names = [GROUND, *(body.getName() for body in model.getBodyList())]
    groups = {name: {name} for name in body_names}
    for _, (one, other) in ties:
        merged = groups[one] | groups[other]
        if len(merged & carrier_by_main_body.keys()) < 2:
            groups |= dict.fromkeys(merged, merged)
    carriers = {}
    for name, group in groups.items():
        main_bodies = group & carrier_by_main_body.keys()
        carriers[name] = carrier_by_main_body[main_bodies.pop()] if main_bodies else GROUND
    return carriers


def _rank(class_name: str) -> int:
    if class_name.startswith("Weld"):
        return _WELD
    return _JOINT if class_name.endswith("Joint") else _LOOSE_TIE
