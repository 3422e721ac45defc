"""Fit an exo agent that was trained with motors left out to a device that has only some of its motors.

Such an agent reads a `fitted` flag for each motor, and in training read 0 from the sensors of those that were left out.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import block_diag

from exo.agents import AgentSpec
from exo.envs.observations import mirrors
from exo.rl.policy import Weights, layers_of, output_size


def inputs_that_may_go(inputs: Sequence[str], motors: Sequence[str], spec: AgentSpec) -> set[str]:
    """Return the inputs that an agent can do without on the smaller device of `spec`.

    They are its `fitted` flags, and the readings that were 0 in training whenever just those motors were fitted.

    Args:
        inputs: The names of what the agent was trained to read.
        motors: The coordinates of all the motors that it was trained with.
        spec: What the smaller device reads and moves.
    """
    flags = {name for name in inputs if name.startswith("fitted.")}
    if not flags or not set(spec.outputs) <= set(motors):
        return set()
    absent_motors = set(motors) - set(spec.outputs)
    bare_legs = {name[-2:] for name in motors} - {name[-2:] for name in spec.outputs}
    return flags | {name for name in inputs if name.endswith((*bare_legs, *absent_motors))}


def for_some_motors(actor: Weights, inputs: Sequence[str], motors: Sequence[str], spec: AgentSpec) -> Weights:
    """Return a network for `spec` that gives the torques that the actor gave with just those motors fitted.

    The actor served both legs, by being run on the readings and on their mirror image: its two views. If the smaller
    device is not symmetric, the new network holds a copy of the actor for each view that it needs, side by side.
    The other arguments are those of `inputs_that_may_go`.
    """
    views, signs, to_motors = mirrors(inputs, motors)
    new_outputs = np.array(spec.outputs)[spec.mix[: output_size(spec)].argmax(1)]
    wanted = [motors.index(name) for name in new_outputs]
    to_wanted = to_motors[:, wanted].reshape(len(views), -1, len(wanted))
    used_views = np.flatnonzero(to_wanted.any((1, 2)))
    copies = len(used_views)

    # The first layer takes in each view's reordering of the inputs, and a flag that is now always 1 joins its bias.
    (weight, bias), *later_layers = layers_of(actor)
    first = np.vstack([(weight * signs[view]) @ np.eye(len(inputs))[views[view]] for view in used_views])
    always_one = [name.removeprefix("fitted.") in spec.outputs and name not in spec.inputs for name in inputs]
    layers = [(first @ np.equal.outer(inputs, spec.inputs), np.tile(bias, copies) + first @ always_one)]
    layers += [(block_diag(*[weight] * copies), np.tile(bias, copies)) for weight, bias in later_layers]
    picks = to_wanted[used_views].reshape(-1, len(wanted)).T
    layers[-1] = picks @ layers[-1][0], picks @ layers[-1][1]

    network = {}
    for number, (weight, bias) in enumerate(layers):
        network[f"{number}.weight"] = weight.astype(np.float32)
        network[f"{number}.bias"] = bias.astype(np.float32)
    return network
