"""The three kinds of term that a task is made of: reward terms, observation terms and terminations.

A term is a name and a pure function of a `State`, which gives a value or a row of values for each walker of the batch.
The built-in terms and a researcher's own are of the same kinds. Only a researcher's are `checked`.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from exo.envs.state import State
from exo.errors import ExoError, check_range, unknown
from exo.user_code import blaming

OBSERVERS = ("walker", "critic", "exo")
"""Those by whom an observation term can be seen."""
FACTOR_RANGE = (1e-9, 1e9)
"""The lowest and the highest sharpness or scale that a user's term may have."""


@dataclass(frozen=True)
class Term:
    """A named function of a `State`."""

    name: str
    function: Callable[[State], np.ndarray]

    def __call__(self, state: State) -> np.ndarray:
        return self.function(state)

    @property
    def description(self) -> str:
        """The term's name and its kind, for a report."""
        raise NotImplementedError

    def checked(self) -> "Term":
        """Return a user's term made safe to run: any mistake in it, now or when it runs, raises one `ExoError`."""
        has_good_name = isinstance(self.name, str) and re.fullmatch(r"[^\W_]\w*", self.name)
        if not has_good_name or not callable(self.function):
            raise ExoError(
                f"A term takes a name of letters, digits and inner _, then a function. One has {self.name!r}."
            )
        return replace(self, function=partial(_call_checked, self))

    def _conform(self, values: np.ndarray, state: State) -> np.ndarray:
        """Return what a user's function gave in the form that this kind of term needs, or refuse it."""
        if values.shape != (state.count,):
            raise ExoError(f"It must give one value for each of the {state.count} bodies, not shape {values.shape}.")
        return values


@dataclass(frozen=True)
class RewardTerm(Term):
    """A part of a reward. The function gives each walker's cost, from 0 up.

    A penalty multiplies the reward by exp(-weight × cost). A goal, which has a `sharpness`, adds
    exp(-sharpness × cost) to a weighted mean of the goals.
    """

    weight: float = 1.0
    """How much the term counts. At 0 it is not computed."""
    sharpness: float | None = None
    """How quickly a goal's value falls as its cost rises. None makes the term a penalty."""

    @property
    def description(self) -> str:
        return f"{self.name} (a reward)"

    def checked(self) -> Term:
        if self.sharpness is not None:
            check_range(f"The sharpness of {self.name}", self.sharpness, *FACTOR_RANGE)
        return super().checked()

    def _conform(self, values: np.ndarray, state: State) -> np.ndarray:
        if (values < 0).any():
            raise ExoError(f"A cost cannot be below 0, and it gave {np.nanmin(values):g}.")
        return super()._conform(values, state).astype(float)


@dataclass(frozen=True)
class ObservationTerm(Term):
    """Some inputs of an agent. The function gives each walker a value, or a row of them."""

    scale: float = 1.0
    """Multiplies the values, which should then lie between about -1 and 1."""
    labels: Sequence[str] = ()
    """The names of the values in a row; unset, they are numbered. In the mirrored view `_l` and `_r` change places."""
    _: KW_ONLY
    seen_by: Literal["walker", "critic", "exo"] = "walker"
    """Who reads it. The critics see all that the walker does. What only they see is privileged (Pinto et al. 2018)."""
    dormant: bool = False
    """Whether a policy can do without it. Its weights start at 0, so a stored policy that never saw it still works."""

    @property
    def description(self) -> str:
        observer = "exo agent" if self.seen_by == "exo" else self.seen_by
        return f"{self.name} (seen by the {observer})"

    def checked(self) -> Term:
        check_range(f"The scale of {self.name}", self.scale, *FACTOR_RANGE)
        if self.seen_by not in OBSERVERS:
            raise unknown(f"seen_by of {self.name}:", self.seen_by, OBSERVERS)
        words = {label for label in self.labels if re.fullmatch(r"\w+", str(label))}
        if isinstance(self.labels, str) or len(words) < len(self.labels):
            raise ExoError(
                f"The labels of {self.name} must be a list of different words, such as ['knee_r', 'knee_l']."
            )
        return Term.checked(replace(self, labels=tuple(self.labels), dormant=True))

    def _conform(self, values: np.ndarray, state: State) -> np.ndarray:
        rows = values[:, None] if values.ndim == 1 else values
        if rows.ndim != 2 or len(rows) != state.count or len(self.labels) not in (0, rows.shape[1]):
            wanted = f"({state.count}, {len(self.labels) or 'N'})"
            raise ExoError(f"It must give a row for each body, shape {wanted}, and gave {values.shape}.")
        return rows


@dataclass(frozen=True)
class Termination(Term):
    """A way to fail. The function is true for each walker whose training episode must end, as it does with a fall."""

    @property
    def description(self) -> str:
        return f"{self.name} (a termination)"

    def _conform(self, values: np.ndarray, state: State) -> np.ndarray:
        if values.dtype != bool:
            raise ExoError(f"It must give true or false for each body, and gave {values.dtype}.")
        return super()._conform(values, state)


def _call_checked(term: Term, state: State) -> np.ndarray:
    """Call a user's function, and turn whatever is wrong with it or its result into a message that names the term."""
    with blaming(f"The term {term.name}"):
        values = np.asarray(term.function(state))
        if values.dtype.kind not in "biuf":  # booleans, integers and floats
            raise ExoError("It must return an array of numbers. Is its `return` missing?")
        # A walker that has diverged is not the term's fault. The first test only saves the time of the second.
        if not np.isfinite(values).all() and not np.isfinite(values[state.finite]).all():
            raise ExoError("It gave a value that is not finite.")
        return term._conform(values, state)
