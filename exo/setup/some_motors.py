"""An exo agent that was trained with motors left out, on a device that has only some of them."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import block_diag

from exo.agents import AgentSpec
from exo.envs.observations import mirrors
from exo.rl.policy import Weights, layers_of, output_size


def may_go(inputs: Sequence[str], motors: Sequence[str], spec: AgentSpec) -> set[str]:
    """The inputs that read 0 in training when the motors were those of `spec`, and those that say which they are."""
    if not (flags := {name for name in inputs if name.startswith("fitted.")}) or set(spec.outputs) - set(motors):
        return set()
    bare_legs = {name[-2:] for name in motors} - {name[-2:] for name in spec.outputs}
    return flags | {name for name in inputs if name.endswith((*bare_legs, *set(motors) - set(spec.outputs)))}


def for_some_motors(actor: Weights, inputs: Sequence[str], motors: Sequence[str], spec: AgentSpec) -> Weights:
    """The same function, as a network for `spec`. If one network no longer serves both legs, it holds one for each."""
    views, signs, mix = mirrors(inputs, motors)
    wanted = [motors.index(name) for name in np.array(spec.outputs)[spec.mix[: output_size(spec)].argmax(1)]]
    mix = mix[:, wanted].reshape(len(views), -1, len(wanted))
    used, ((weight, bias), *later) = np.flatnonzero(mix.any((1, 2))), layers_of(actor)
    first = np.vstack([(weight * signs[view]) @ np.eye(len(inputs))[views[view]] for view in used])
    always = [name.removeprefix("fitted.") in spec.outputs and name not in spec.inputs for name in inputs]
    layers = [(first @ np.equal.outer(inputs, spec.inputs), np.tile(bias, len(used)) + first @ always)]
    layers += [(block_diag(*[weight] * len(used)), np.tile(bias, len(used))) for weight, bias in later]
    layers[-1] = (mix := mix[used].reshape(-1, len(wanted)).T) @ layers[-1][0], mix @ layers[-1][1]
    named = (
        (f"{index}.{name}", x)
        for index, own in enumerate(layers)
        for name, x in zip(("weight", "bias"), own, strict=True)
    )
    return {name: values.astype(np.float32) for name, values in named}
