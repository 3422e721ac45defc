"""What a task is made of: named, pure functions of a `State`. Researchers add their own of the same three kinds."""

import re
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Literal

import numpy as np

from exo.errors import ExoError, check_range, unknown
from exo.user_code import blaming

if TYPE_CHECKING:
    from exo.envs.state import State

OBSERVERS = ("walker", "critic", "exo")


@dataclass(frozen=True)
class Term:
    name: str
    function: Callable[["State"], np.ndarray]

    def __call__(self, state: "State") -> np.ndarray:
        return self.function(state)

    @property
    def description(self) -> str:
        seen_by = getattr(self, "seen_by", "").replace("exo", "exo agent")
        kind = "a reward" if isinstance(self, RewardTerm) else f"seen by the {seen_by}" if seen_by else "a termination"
        return f"{self.name} ({kind})"

    def checked(self) -> "Term":
        """For a user's term: any mistake in it, now or when it runs, is one message."""
        if not isinstance(self.name, str) or not re.fullmatch(r"[^\W_]\w*", self.name) or not callable(self.function):
            raise ExoError(
                f"A term takes a name of letters, digits and inner _, then a function. One has {self.name!r}."
            )
        return replace(self, function=partial(_call_with_care, self))

    def _conform(self, values: np.ndarray, state: "State") -> np.ndarray:
        if values.shape != (state.count,):
            raise ExoError(f"It must give one value for each of the {state.count} bodies, not shape {values.shape}.")
        return values


@dataclass(frozen=True)
class RewardTerm(Term):
    """The function gives each body's cost, from 0 up.

    A penalty multiplies the reward by exp(-weight × cost). A goal, which has a `sharpness`, adds
    exp(-sharpness × cost) to a weighted mean of the goals.
    """

    weight: float = 1.0
    sharpness: float | None = None

    def checked(self) -> Term:
        check_range(f"The sharpness of {self.name}", 1 if self.sharpness is None else self.sharpness, 1e-9, 1e9)
        return super().checked()

    def _conform(self, values: np.ndarray, state: "State") -> np.ndarray:
        if (values < 0).any():
            raise ExoError(f"A cost cannot be below 0, and it gave {np.nanmin(values):g}.")
        return super()._conform(values, state).astype(float)


@dataclass(frozen=True)
class ObservationTerm(Term):
    """The function gives each body a value, or a row of them. Times `scale`, they should lie about -1 to 1."""

    scale: float = 1.0
    labels: Sequence[str] = ()
    """Of the values in a row; unset, they are numbered. In the mirrored view `_l` and `_r` change places."""
    _: KW_ONLY
    seen_by: Literal["walker", "critic", "exo"] = "walker"
    """The critics see all that the walker does. What only they see is privileged (Pinto et al. 2018)."""
    dormant: bool = False
    """Whether a policy can do without it: see `AgentSpec`."""

    def checked(self) -> Term:
        check_range(f"The scale of {self.name}", self.scale, 1e-9, 1e9)
        if self.seen_by not in OBSERVERS:
            raise unknown(f"seen_by of {self.name}:", self.seen_by, OBSERVERS)
        words = {label for label in self.labels if re.fullmatch(r"\w+", str(label))}
        if isinstance(self.labels, str) or len(words) < len(self.labels):
            raise ExoError(
                f"The labels of {self.name} must be a list of different words, such as ['knee_r', 'knee_l']."
            )
        return Term.checked(replace(self, labels=tuple(self.labels), dormant=True))

    def _conform(self, values: np.ndarray, state: "State") -> np.ndarray:
        rows = values[:, None] if values.ndim == 1 else values
        if rows.ndim != 2 or len(rows) != state.count or len(self.labels) not in (0, rows.shape[1]):
            wanted = f"({state.count}, {len(self.labels) or 'N'})"
            raise ExoError(f"It must give a row for each body, shape {wanted}, and gave {values.shape}.")
        return rows


@dataclass(frozen=True)
class Termination(Term):
    """The function is true for each body whose training episode has failed."""

    def _conform(self, values: np.ndarray, state: "State") -> np.ndarray:
        if values.dtype != bool:
            raise ExoError(f"It must give true or false for each body, and gave {values.dtype}.")
        return super()._conform(values, state)


def _call_with_care(term: Term, state: "State") -> np.ndarray:
    with blaming(f"The term {term.name}"):
        values = np.asarray(term.function(state))
        if values.dtype.kind not in "biuf":
            raise ExoError("It must return an array of numbers. Is its `return` missing?")
        if not np.isfinite(values).all() and not np.isfinite(values[state.finite]).all():
            raise ExoError("It gave a value that is not finite.")
        return term._conform(values, state)
