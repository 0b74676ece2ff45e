"""Questions about many cases at once.

``codes[i, r]`` is the state of variable ``columns[i]`` in row ``r``, or -1 for a blank; any signed integer
type will do. Every function also returns one log probability for each row, which is -inf where the row is
impossible. The other results for such a row mean nothing.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnet.engine import dense
from bnet.engine.engine import Engine
from bnet.engine.problem import Array, Evidence, Limits, Scope
from bnet.errors import ImpossibleEvidence
from bnet.progress import track

Codes = NDArray[np.signedinteger[Any]]


def posteriors(
    engine: Engine, columns: Scope, codes: Codes, targets: Scope, limits: Limits
) -> tuple[Array, Array]:
    """Return each target's posterior (states end to end, by rows) and each row's log likelihood.

    No target may be among the columns. With no targets, this is just the likelihood.
    """
    model = engine.model
    probabilities = np.full((sum(model.cards[v] for v in targets), codes.shape[1]), np.nan)
    logs = np.empty(codes.shape[1])
    for members, evidence in _cases(columns, codes):
        logs[members] = log_evidence = engine.log_evidence(evidence, limits)
        if targets and log_evidence > -np.inf:
            found = [engine.joint((v,), evidence, limits)[0] for v in targets]
            probabilities[:, members] = np.concatenate(found)[:, None]
    return probabilities, logs


def best_states(engine: Engine, columns: Scope, codes: Codes, limits: Limits) -> tuple[Codes, Array]:
    """Return the codes with each row's blanks at their jointly best states, summing out other variables.

    The second result is only for telling impossible rows: it is 0 for the others.
    """
    filled = codes.copy()
    logs = np.full(codes.shape[1], -np.inf)
    for members, evidence in _cases(columns, codes):
        with suppress(ImpossibleEvidence):
            filled[:, members] = np.array(engine.map(columns, evidence, limits)[0])[:, None]
            logs[members] = 0
    return filled, logs


def expected_counts(
    engine: Engine, tables: Sequence[Array], columns: Scope, codes: Codes, weights: Array, limits: Limits
) -> tuple[list[Array], Array]:
    """Return the weighted expected count of every table entry, and each row's log likelihood.

    ``tables`` take the place of the engine's, and must be zero wherever those are. Impossible rows count
    for nothing, and so does every row for a variable that is neither a column nor an ancestor of one.
    """
    model = engine.model
    counts = [np.zeros(table.shape) for table in tables]
    logs = np.empty(codes.shape[1])
    if not columns:
        return counts, np.zeros(codes.shape[1])
    for members, evidence in _cases(columns, codes):
        # A weight of one on each blank keeps its table from being pruned.
        blanks = tuple([((v,), np.ones(model.cards[v])) for v in columns if v not in evidence.states])
        evidence = engine.complete(Evidence(evidence.states, blanks))
        recipe = engine.jobs.recipe("ancestral", (), evidence, limits)
        sources = [(model.scopes[v], tables[v]) for v in recipe.variables] + list(blanks)
        found = dense.gradients(dense.Job(recipe.plan, sources, evidence.states), recipe.variables)
        logs[members] = found.log_evidence
        if found.log_evidence > -np.inf:
            for v, gradient in found.tables.items():
                counts[v] += weights[members].sum() * (tables[v] * gradient)
    return counts, logs


def _cases(columns: Scope, codes: Codes) -> Iterator[tuple[list[int], Evidence]]:
    """Yield each distinct row's positions, and the row as evidence."""
    members: dict[bytes, list[int]] = {}
    for position, row in enumerate(np.ascontiguousarray(codes.T)):
        members.setdefault(row.tobytes(), []).append(position)
    for positions in track(members.values(), "Rows", len(members)):
        states = zip(columns, codes[:, positions[0]].tolist())
        yield positions, Evidence({v: state for v, state in states if state >= 0})
