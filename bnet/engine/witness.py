"""Cheap proofs that evidence is possible, which let a query skip the tables that cannot move it."""

from __future__ import annotations

import numpy as np

from bnet.engine import sampling
from bnet.engine.passes import States
from bnet.engine.problem import Evidence, Model
from bnet.engine.prune import ancestors

_DRAWS = 1024
_MOST_VARIABLES = 5000  # bounds the memory of the draws
_MOST_FINDINGS = 16  # with more, no draw is likely to match
_PATIENCE = 2  # a one-off query does not pay for drawing


class Witness:
    """Proves evidence possible from the tables' zeros, or by a stored draw from the prior that matches it."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._reachable: dict[int, list[bool]] = {}
        self._draws: dict[int, States] = {}
        self._misses = 0

    def proves(self, evidence: Evidence) -> bool:
        """Return True if the evidence is possible. False proves nothing."""
        for _, weights in evidence.factors:
            if not weights.all():
                return False
        for v, state in evidence.states.items():
            reachable = self._reachable.get(v)
            if reachable is None:
                table = self._model.tables[v]
                reachable = self._reachable[v] = (table.reshape(-1, table.shape[-1]).min(axis=0) > 0).tolist()
            if not reachable[state]:
                return self._was_drawn(evidence.states)
        return True  # whatever their parents are, the observed variables can take these states

    def _was_drawn(self, states: dict[int, int]) -> bool:
        model, draws = self._model, self._draws
        self._misses += 1
        if self._misses <= _PATIENCE or len(states) > _MOST_FINDINGS or len(model.cards) > _MOST_VARIABLES:
            return False
        if missing := [v for v in states if v not in draws]:
            for v in sorted(ancestors(model, missing).difference(draws), key=model.ranks.__getitem__):
                # Seeded by variable, so that threads which race here store the same draws.
                uniforms = np.random.default_rng(v).random(_DRAWS)
                rows = sampling.table_rows(model, v, draws, _DRAWS)
                drawn = sampling.draw(sampling.thresholds(model.tables[v]), rows, uniforms)
                draws[v] = drawn.astype(np.min_scalar_type(-model.cards[v]))
        matching = None
        for v, state in states.items():
            matching = draws[v] == state if matching is None else matching & (draws[v] == state)
        return matching is not None and bool(np.count_nonzero(matching))
