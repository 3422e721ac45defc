"""Which segment carries each body of a subject, whether a joint, a constraint or a bushing attaches it."""

from typing import Any

GROUND = "ground"


def bodies_of(part: Any) -> list[str]:
    """The names of the bodies that a joint, constraint or force connects, the ground among them."""
    model, paths = part.getModel(), [part.getSocket(name).getConnecteePath() for name in part.getSocketNames()]
    frames = {frame.getAbsolutePathString(): frame for frame in model.getFrameList()}
    found = (part.getComponent(path).getAbsolutePathString() for path in paths if path)
    return [frames[path].findBaseFrame().getName() for path in found if path in frames]


def carriers(model: Any, firsts: dict[str, str], leg_joints: list[str], kinds: tuple[str, ...]) -> dict[str, str]:
    """By body, the segment whose body in `firsts` it is most firmly tied to. What is tied to none is the ground's.

    Only components whose class ends in one of `kinds` are ties.
    """
    links = []
    for part in model.getComponentsList():
        kind = part.getConcreteClassName()
        if kind.endswith(kinds) and part.getAbsolutePathString() not in leg_joints:
            ends, welded = bodies_of(part), kind.startswith("Weld")
            if len(ends) == 2 and (welded or GROUND not in ends):
                links.append((0 if welded else 1 if kind.endswith("Joint") else 2, ends))
    named = firsts | {GROUND: GROUND}
    groups = {name: {name} for name in (GROUND, *(body.getName() for body in model.getBodyList()))}
    for _, (one, other) in sorted(
        links, key=lambda link: link[0]
    ):  # a model lists its own joints before any that were added
        if len((joined := groups[one] | groups[other]) & named.keys()) < 2:
            groups |= dict.fromkeys(joined, joined)
    return {body: named[min(group & named.keys(), default=GROUND)] for body, group in groups.items()}
