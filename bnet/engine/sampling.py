"""Exact samples: the evidence's ancestors by a walk back through a plan, the rest from their tables."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from bnet.engine import dense
from bnet.engine.algebra import LOG, REAL, Algebra, Values
from bnet.engine.passes import States, walk_back
from bnet.engine.problem import Array, Model
from bnet.errors import ImpossibleEvidence


def thresholds(weights: Array) -> Array:
    """Return each row's cumulative shares. From the last possible state on they are exactly 1."""
    sums = np.cumsum(weights.reshape(-1, weights.shape[-1]), axis=1)
    shares: Array = sums / np.where(sums[:, -1:] > 0, sums[:, -1:], 1.0)
    return shares


def draw(shares: Array, rows: States, uniforms: Array) -> States:
    """Return, for each uniform in [0, 1), the first state whose threshold in its row is above it."""
    width = shares.shape[1]
    flat = shares.ravel()
    start = rows * width
    position: States = start.copy()
    while width > 1:  # a binary search, all rows in step
        half = width // 2
        position += half * (flat.take(position + (half - 1)) <= uniforms)
        width -= half
    position -= start
    return position


def table_rows(model: Model, v: int, states: dict[int, States], n: int) -> States:
    """Return the row of v's table that each of ``n`` assignments of its parents selects."""
    rows = np.zeros(n, np.intp)
    for parent in model.scopes[v][:-1]:
        rows *= model.cards[parent]
        rows += states[parent]
    return rows


def sample(model: Model, job: dense.Job | None, n: int, rng: np.random.Generator) -> NDArray[np.int32]:
    """Return ``n`` draws, one row for each variable. ``job`` sums over the evidence's ancestors."""
    states = {} if job is None else _posterior(job, n, rng)
    for v in model.order:
        if v not in states:
            states[v] = draw(thresholds(model.tables[v]), table_rows(model, v, states, n), rng.random(n))
    return np.array([states[v] for v in range(len(model.cards))], dtype=np.int32)


def _posterior(job: dense.Job, n: int, rng: np.random.Generator) -> dict[int, States]:
    def part_totals(algebra: Algebra) -> Array:
        return np.array([job.run(states, algebra, keep=False)[-1] for states in job.parts()])

    def choose(weights: Values, rows: States) -> States:
        if algebra is LOG:
            weights = np.exp(weights - np.maximum(weights.max(axis=1, keepdims=True), -1e300))
        return draw(thresholds(weights), rows, rng.random(len(rows)))

    algebra = REAL
    totals = part_totals(algebra)
    if totals.sum() <= dense.FLOOR and job.can_underflow():
        totals = part_totals(algebra := LOG)
    if totals.max() == algebra.zero:
        raise ImpossibleEvidence
    part_of = choose(totals[None], np.zeros(n, np.intp))
    states: dict[int, States] = {}
    for part, fixed in enumerate(job.parts()):
        if len(members := np.flatnonzero(part_of == part)):
            picked = walk_back(job.plan, job.run(fixed, algebra, keep=True), algebra, len(members), choose)
            picked.update({v: np.full(len(members), state) for v, state in fixed.items()})
            for v, values in picked.items():
                states.setdefault(v, np.empty(n, np.intp))[members] = values
    return states
