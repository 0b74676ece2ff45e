"""Importance sampling, for networks past the reach of an exact answer.

Where the evidence's own ancestors can be summed out cheaply, the proposal is the posterior itself, and all
weights are equal. Otherwise variables are drawn parents first from a mixture of two proposals. The plain one
is likelihood weighting. The guided one leans towards the evidence by a few sweeps of belief propagation, and
also tries rare states, where weight could otherwise hide.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from string import ascii_letters
from typing import NamedTuple

import numpy as np

from bnet.engine import dense, prune
from bnet.engine.algebra import LOG
from bnet.engine.engine import Engine
from bnet.engine.order import greedy
from bnet.engine.problem import DEFAULT_LIMITS, Array, Evidence, Model, Scope, Table, sliced
from bnet.engine.sampling import Codes, Sampler
from bnet.engine.steps import from_order
from bnet.engine.walk import cells_of
from bnet.errors import ImpossibleEvidence

_EXACT_CELLS = 10**8  # the most work for which draws come from the posterior itself
_SWEEPS = 6
_LEAST_MESSAGE = -700.0  # round a loop, the logs of messages can grow without bound
_MOST_CELLS = 1 << 16  # how far a proposal's table may grow by taking in evidence whole
_PLAIN_SHARE = 0.25
_EXPLORATIONS = 0.5  # the variables in each guided draw that take any possible state with equal chance


class Tally(NamedTuple):
    """For each cell of the targets' table, the sum of its draws' normalised weights and of their squares.

    ``log_evidence`` is the log of the mean weight. It is -inf, and the sums are zero, if no draw had any.
    """

    sums: Array
    squares: Array
    log_evidence: float


class Beliefs:
    """Loopy belief propagation in logs, over the tables that bear on the evidence and the evidence's own.

    A message is -inf only where a state is truly impossible, so ImpossibleEvidence from here is a proof.
    """

    def __init__(self, model: Model, evidence: Evidence) -> None:
        self._model = model
        variables = sorted(prune.relevant(model, (), evidence), key=model.ranks.__getitem__)
        self.own = {v: position for position, v in enumerate(variables) if v not in evidence.states}
        tables = [*((model.scopes[v], model.tables[v]) for v in variables), *evidence.factors]
        self.factors = [_logs(table, evidence.states) for table in tables]
        # For each variable, one row for each factor that has it.
        self.rows: dict[int, dict[int, int]] = {v: {} for v in self.own}
        for position, (scope, logs) in enumerate(self.factors):
            if logs.max() == -math.inf:
                raise ImpossibleEvidence
            for v in scope:
                self.rows[v][position] = len(self.rows[v])
        self.messages = {v: np.zeros((len(rows), model.cards[v])) for v, rows in self.rows.items()}
        self._finite = {v: np.zeros(model.cards[v]) for v in self.own}
        self._vetoes = {v: np.zeros(model.cards[v], int) for v in self.own}
        for sweep in range(_SWEEPS):  # the last runs from the evidence up, which is what a proposal needs
            for position in range(len(self.factors))[:: -1 if sweep % 2 else 1]:
                self._send(position)

    def _send(self, position: int) -> None:
        scope, logs = self.factors[position]
        letters = ascii_letters[: len(scope)]
        incoming = []
        for v in scope:
            self._count(v, position, -1)
            incoming.append(np.where(self._vetoes[v] > 0, -math.inf, self._finite[v]))
        for axis, v in enumerate(scope):
            subscripts = [letters, *letters[:axis], *letters[axis + 1 :]]
            message = LOG.einsum(subscripts, letters[axis], [logs, *incoming[:axis], *incoming[axis + 1 :]])
            if (message + incoming[axis]).max() == -math.inf:
                raise ImpossibleEvidence
            scaled = np.maximum(message - message.max(), _LEAST_MESSAGE)
            self.messages[v][self.rows[v][position]] = np.where(message > -math.inf, scaled, -math.inf)
            self._count(v, position, 1)

    def _count(self, v: int, position: int, sign: int) -> None:
        """Add a message to v's running product, or take it out. Zeros cannot divide, so are counted."""
        message = self.messages[v][self.rows[v][position]]
        vetoed = message == -math.inf
        self._vetoes[v] += sign * vetoed
        self._finite[v] += sign * np.where(vetoed, 0, message)

    def proposal(self, v: int, guided: bool) -> Table:
        """Return the table to draw v from, whose other axes are variables drawn before it."""
        model = self._model
        scope, logs = self.factors[self.own[v]]
        for position, row in self.rows[v].items():
            if position == self.own[v]:
                continue
            other, weights = self.factors[position]
            wider = (*[u for u in other if u not in scope], *scope)
            fits = math.prod(model.cards[u] for u in wider) <= max(_MOST_CELLS, logs.size)
            if fits and max(other, key=model.ranks.__getitem__) == v:  # the rest are drawn, so it is exact
                letter = dict(zip(wider, ascii_letters)).__getitem__
                first, second, both = ("".join(map(letter, axes)) for axes in (scope, other, wider))
                scope, logs = wider, LOG.einsum([first, second], both, [logs, weights])
            else:
                message = self.messages[v][row]
                logs = logs + (message if guided else np.where(message > -math.inf, 0, -math.inf))
        # At a dead end the draw's weight is zero, whichever state it takes.
        logs = np.where(logs.max(axis=-1, keepdims=True) > -math.inf, logs, 0)
        table = _normalised(np.exp(logs - logs.max(axis=-1, keepdims=True)))
        if guided:
            share = _EXPLORATIONS / (len(self.own) + 4)
            table = (1 - share) * table + share * _normalised(np.isfinite(logs).astype(float))
        return scope, table


def tally(engine: Engine, targets: Scope, evidence: Evidence, n: int, seed: np.random.SeedSequence) -> Tally:
    """Weigh ``n`` draws and add them up by the states of the targets, none of which may be observed."""
    shape = [engine.model.cards[v] for v in targets]
    sums, squares, top = np.zeros(math.prod(shape)), np.zeros(math.prod(shape)), -math.inf
    draws = _exact_draws if _is_cheap(engine.model, evidence) else _weighted_draws
    for states, logs in draws(engine, targets, evidence, n, seed):
        if (largest := float(logs.max())) == -math.inf:
            continue
        if largest > top:
            sums *= math.exp(top - largest)
            squares *= math.exp(2 * (top - largest))
            top = largest
        cells, weights = cells_of(range(len(shape)), shape, states, len(logs)), np.exp(logs - top)
        np.add.at(sums, cells, weights)
        np.add.at(squares, cells, weights * weights)
    total = float(sums.sum()) or 1.0
    log_evidence = top + math.log(total / n) + evidence.log_scale
    return Tally(sums.reshape(shape) / total, squares.reshape(shape) / total**2, log_evidence)


def _is_cheap(model: Model, evidence: Evidence) -> bool:
    """Judge by one greedy order, since the planner searches for seconds before it gives up."""
    scopes = [model.scopes[v] for v in sorted(prune.relevant(model, (), evidence))]
    scopes += [scope for scope, _ in evidence.factors]
    leaves = [tuple([v for v in scope if v not in evidence.states]) for scope in scopes]
    order = greedy(leaves, model.cards, (), (), by_fill=True) if leaves else None
    plan = None if order is None else from_order(leaves, model.cards, order, ())
    return plan is not None and plan.cells < _EXACT_CELLS


def _exact_draws(
    engine: Engine, targets: Scope, evidence: Evidence, n: int, seed: np.random.SeedSequence
) -> Iterator[tuple[Codes, Array]]:
    job = engine.job("ancestral", (), evidence, DEFAULT_LIMITS)
    _, log_total = dense.joint(job)
    for codes in Sampler(engine.model, job, n, seed).blocks():
        yield codes[list(targets)], np.full(codes.shape[1], log_total)


def _weighted_draws(
    engine: Engine, targets: Scope, evidence: Evidence, n: int, seed: np.random.SeedSequence
) -> Iterator[tuple[Codes, Array]]:
    """Yield blocks of the targets' states, each with its draws' log weights."""
    model = engine.model
    beliefs = Beliefs(model, evidence)
    # The targets' other ancestors are drawn from their own tables, which leaves the weight as it is.
    barren = prune.ancestors(model, targets).difference(beliefs.own, evidence.states)
    drawn = sorted([*beliefs.own, *barren], key=model.ranks.__getitem__)
    number = {v: i for i, v in enumerate(drawn)}
    cards = [model.cards[v] for v in drawn]

    def renumbered(tables: Sequence[Table]) -> list[Table]:
        return [(tuple([number[v] for v in scope]), table) for scope, table in tables]

    unweighted = {v: sliced(model.sources[v], evidence.states) for v in barren}
    proposals = [
        renumbered([unweighted.get(v) or beliefs.proposal(v, guided) for v in drawn])
        for guided in (False, True)
    ]
    densities = [[_logs(tables[number[v]], {}) for v in beliefs.own] for tables in proposals]
    factors = renumbered(beliefs.factors)
    n_plain = int(np.random.default_rng(seed).binomial(n, _PLAIN_SHARE))
    for tables, size, source in zip(proposals, (n_plain, n - n_plain), seed.spawn(2)):
        proposal = Model([scope for scope, _ in tables], [table for _, table in tables], range(len(drawn)))
        for codes in Sampler(proposal, None, size, source).blocks() if size else ():
            true, plain, guided = (_log_product(logs, codes, cards) for logs in (factors, *densities))
            mixture = np.logaddexp(plain + math.log(_PLAIN_SHARE), guided + math.log(1 - _PLAIN_SHARE))
            yield codes[[number[v] for v in targets]], true - mixture


def _log_product(tables: Sequence[Table], codes: Codes, cards: Sequence[int]) -> Array:
    total = np.zeros(codes.shape[1])
    for scope, logs in tables:
        total += logs.ravel().take(cells_of(scope, cards, codes, len(total)))
    return total


def _logs(table: Table, states: dict[int, int]) -> Table:
    scope, values = sliced(table, states)
    return scope, np.asarray(LOG.lift(values), order="C")


def _normalised(weights: Array) -> Array:
    table: Array = weights / weights.sum(axis=-1, keepdims=True)
    return table
