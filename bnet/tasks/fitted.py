"""The result of fitting."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from bnet.model.dag import Dag
from bnet.model.variable import Array, State

N = TypeVar("N")


class Learned(NamedTuple):
    """What a fit found. ``counts`` and ``priors`` have a table for each variable that was not fixed."""

    dag: Dag
    objectives: tuple[float, ...]
    converged: bool
    counts: Mapping[str, Array]
    priors: Mapping[str, Array]


class Fit(Generic[N]):
    """A fitted network, and how the fit went.

    ``network`` has the new tables. ``log_likelihoods`` holds the data's log likelihood, plus the log of the
    prior's density if there is one: at the start of EM and after each iteration, or just once if the data
    was complete. ``converged`` is false if EM was stopped by ``max_iter``.
    """

    def __init__(self, learned: Learned, network_of: Callable[[Dag], N]) -> None:
        self._learned = learned
        self.network = network_of(learned.dag)
        self.log_likelihoods = list(learned.objectives)
        self.converged = learned.converged

    def __repr__(self) -> str:
        n = len(self.log_likelihoods) - 1
        state = "converged" if self.converged else "not converged"
        how = f"EM {state} at iteration {n}" if n else "counted"
        return f"<Fit: {how}, log likelihood {self.log_likelihoods[-1]:.6g}>"

    @cached_property
    def unseen(self) -> dict[str, list[tuple[State, ...]]]:
        """For each variable, the parent states that the data never showed. Those rows are as they were."""
        unseen = {}
        for name, counts in self._learned.counts.items():
            parents = self._learned.dag.cpts[name].variables[:-1]
            if len(rows := np.argwhere(counts.sum(axis=-1) == 0)):
                unseen[name] = [tuple(p.states[i] for p, i in zip(parents, row)) for row in rows]
        return unseen
