"""How a list of observation terms becomes an agent's inputs: named, scaled, clipped and paired with a mirror image.

One network serves both legs. It reads each observation twice, as it is and as a mirror would show it. Those are its
two views, and each gives the actions of one leg.
"""

from collections.abc import Sequence

import numpy as np

from exo.agents import AgentSpec
from exo.body.body import other_side, sideless
from exo.compiled import compiled
from exo.envs.state import State
from exo.envs.terms import ObservationTerm

LIMIT = 10.0
"""Every input is clipped to plus or minus this, after it has been scaled."""
MIRRORED_SIGN = ("y", "roll", "yaw", "side", "lumbar_bending", "lumbar_rotation")
"""The labels whose values change sign in a mirror."""


class ObservationGroup:
    """Some observation terms laid side by side, as one row of inputs for each walker.

    Attributes:
        names: The name of each input, as `TERM.LABEL`. Stored policies are matched to their inputs by these.
        dormant: The names of the inputs that a policy can do without.
        scales: What multiplies each input.
    """

    def __init__(self, terms: Sequence[ObservationTerm], state: State) -> None:
        """Call every term once on `state`, which gives its width, and shows a mistake in a user's before any work."""
        self._terms = terms
        inputs = []
        for term in terms:
            for column in range(term(state).shape[1]):
                label = term.labels[column] if term.labels else column
                inputs.append((f"{term.name}.{label}", term))
        self.names = tuple(name for name, _ in inputs)
        self.dormant = tuple(name for name, term in inputs if term.dormant)
        self.scales = np.array([term.scale for _, term in inputs], np.float32)

    def __call__(self, state: State) -> np.ndarray:
        """Return the observation, as float32 of shape (walker, input)."""
        by_input = np.concatenate([term.function(state).T for term in self._terms], dtype=np.float32)
        return _scaled(np.ascontiguousarray(by_input), self.scales)

    def spec(self, outputs: Sequence[str], critic: Sequence["ObservationGroup"], period: float) -> AgentSpec:
        """Return the description of an agent whose actor sees this group.

        Args:
            outputs: The names of the coordinates that it acts on.
            critic: The groups that its critic sees, in order.
            period: The seconds between its actions.
        """
        views, signs, mix = mirrors(self.names, outputs)
        return AgentSpec(
            inputs=self.names,
            scales=self.scales,
            outputs=tuple(outputs),
            views=views,
            signs=signs,
            mix=mix,
            critic_inputs=tuple(name for group in critic for name in group.names),
            dormant=tuple(name for group in (self, *critic) for name in group.dormant),
            period=period,
        )


def mirrors(inputs: Sequence[str], outputs: Sequence[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the `views`, `signs` and `mix` of an `AgentSpec` with inputs and outputs of these names.

    There are two views if every output has a mirror image among the outputs, and otherwise one. An input with no
    mirror image is the same in both.

    Returns:
        views: (view, input): which input stands in each place of each view.
        signs: (view, input): the 1 or -1 that multiplies it there.
        mix: (the network's outputs for every view, end to end; output): turns those into the action.
    """
    views = [list(range(len(inputs)))]
    signs = [[1] * len(inputs)]
    mix = np.eye(len(outputs))
    if all(other_side(name) in outputs for name in outputs):
        views.append([inputs.index(other_side(name) if other_side(name) in inputs else name) for name in inputs])
        signs.append([_mirrored_sign(name) if other_side(name) in inputs else 1 for name in inputs])
        right_and_middle = [name for name in outputs if not name.endswith("_l")]
        of_plain_view = [mix[outputs.index(name)] for name in right_and_middle]
        of_mirrored_view = [_mirrored_sign(name) * mix[outputs.index(other_side(name))] for name in right_and_middle]
        mix = np.vstack([of_plain_view, of_mirrored_view])
        mix /= np.abs(mix).sum(0)  # a joint on the midline takes the mean of both views
    return np.array(views), np.array(signs, np.float32), mix.astype(np.float32)


@compiled
def _scaled(by_input: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Return an array of (input, walker) as (walker, input), scaled and clipped. NaN becomes `LIMIT`."""
    observation = np.empty(by_input.shape[::-1], np.float32)
    limit = np.float32(LIMIT)
    for column in range(len(scales)):
        for row in range(len(observation)):
            value = by_input[column, row] * scales[column]
            observation[row, column] = max(value, -limit) if value < limit else limit
    return observation


def _mirrored_sign(name: str) -> int:
    label = sideless(name).rpartition(".")[2]
    return -1 if label in MIRRORED_SIGN else 1
