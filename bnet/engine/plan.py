"""Plans: fixed lists of contraction steps, made from an elimination order or from a tree."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import chain, combinations, count, groupby
from math import prod
from string import ascii_letters

from bnet.engine.order import HOPELESS
from bnet.engine.problem import Scope

# The tables to multiply; the cells of their product; for a small step, its subscripts for einsum (each
# input's, then the output's). A large step has none, and at most two inputs.
Step = tuple[Sequence[int], int, list[str] | None]

STEP_COST = 3000  # what calling NumPy for one step costs, in operations

_SMALL = 3000  # cells times inputs, up to which one einsum call beats arranging tables for matmul
_MOST_INPUTS = 8
_MOST_PAIRED = 10  # the best pair is sought only among this many tables


class Plan:
    """Steps that multiply tables and sum variables out, until one table is left.

    Tables are numbered: first the leaves, then each step's result. ``scopes`` has their axes. The steps
    from ``first_max`` on maximise rather than sum, in a plan for the best assignment. The plan is run once
    for each assignment of the ``sliced`` variables, which no scope mentions.
    """

    def __init__(self, leaves: Iterable[Scope], cards: Sequence[int]) -> None:
        self.scopes = list(leaves)
        self.n_leaves = len(self.scopes)
        self.cards = cards
        self.steps: list[Step] = []
        self.cells = 0
        self.first_max = 0
        self.sliced: Scope = ()

    @property
    def parts(self) -> int:
        """How many times the steps are run."""
        return prod([self.cards[v] for v in self.sliced])

    @property
    def operations(self) -> int:
        """The cells of all products, over all parts, in one forward pass."""
        return self.cells * self.parts

    @property
    def cost(self) -> int:
        """The time of one forward pass, in operations, counting the calls to NumPy too."""
        return (self.cells + STEP_COST * len(self.steps)) * self.parts

    @cached_property
    def sizes(self) -> list[int]:
        """The cells of each table."""
        card = self.cards.__getitem__
        return [prod(map(card, scope)) for scope in self.scopes]

    @cached_property
    def eliminated(self) -> list[Scope]:
        """The variables that each step sums out."""
        scopes = self.scopes
        return [
            tuple(sorted({v for table in inputs for v in scopes[table]}.difference(scope)))
            for (inputs, _, _), scope in zip(self.steps, scopes[self.n_leaves :])
        ]

    @cached_property
    def homes(self) -> dict[int, list[int]]:
        """For some tables, the variables whose marginals are cheapest to read from them."""
        home: dict[int, int] = {}
        sizes, n_leaves = self.sizes, self.n_leaves
        # A step's result gets its gradient in any case; a leaf's is one more call.
        costs = [size + STEP_COST // 10 * (table < n_leaves) for table, size in enumerate(sizes)]
        for table in sorted(range(len(costs)), key=costs.__getitem__, reverse=True):
            for v in self.scopes[table]:
                home[v] = table
        homes: dict[int, list[int]] = {}
        for v, table in home.items():
            homes.setdefault(table, []).append(v)
        return homes

    def peak_bytes(self, backward: bool) -> int:
        """Return the most memory that tables take at once, in a forward pass or in both passes."""
        sizes, n_leaves = self.sizes, self.n_leaves
        live = peak = 0
        for result, (inputs, _, _) in enumerate(self.steps, n_leaves):
            live += sizes[result]
            peak = max(peak, live + sum([sizes[table] for table in inputs]))  # inputs are copied to reorder
            if not backward:
                live -= sum([sizes[table] for table in inputs if table >= n_leaves])
        if backward:
            for result in reversed(range(n_leaves, len(sizes))):
                # The result's gradient takes its place; each input gains one, and operands are copied.
                below = [sizes[table] for table in self.steps[result - n_leaves][0]]
                peak = max(peak, live + sizes[result] + sum(below) + max(below))
                live += sum(below) - sizes[result] * (1 if result == len(sizes) - 1 else 2)
                live -= sum([sizes[table] for table in self.steps[result - n_leaves][0] if table < n_leaves])
        return 8 * peak

    def add(self, inputs: Sequence[int], union: Collection[int], cells: int, scope: Scope) -> int:
        """Append a step whose inputs span ``union``, and return the number of its result."""
        scopes = self.scopes
        subscripts = None
        if cells * len(inputs) <= _SMALL or len(inputs) > 2:
            letter = dict(zip(union, ascii_letters)).__getitem__
            subscripts = ["".join(map(letter, scopes[table])) for table in inputs]
            subscripts.append("".join(map(letter, scope)))
        self.steps.append((inputs, cells, subscripts))
        self.cells += cells
        scopes.append(scope)
        return len(scopes) - 1

    def span(self, inputs: Iterable[int]) -> tuple[set[int], int]:
        """Return the variables of some tables, and the cells of their product."""
        union = {v for table in inputs for v in self.scopes[table]}
        return union, prod([self.cards[v] for v in union])

    def without(self, variables: Collection[int]) -> Plan:
        """Return the same steps on tables from which ``variables`` have been sliced away."""
        scopes = [tuple([v for v in scope if v not in variables]) for scope in self.scopes]
        plan = Plan(scopes[: self.n_leaves], self.cards)
        for (inputs, _, _), scope in zip(self.steps, scopes[self.n_leaves :]):
            plan.add(inputs, *plan.span(inputs), scope)
        plan.first_max = self.first_max
        return plan

    def pairs(self) -> list[tuple[int, int]]:
        """Return the steps as a binary tree, in the form that `from_pairs` takes."""
        node = list(range(self.n_leaves))
        pairs: list[tuple[int, int]] = []
        for inputs, _, _ in self.steps:
            first, *rest = sorted(inputs, key=self.sizes.__getitem__)
            current = node[first]
            for table in rest:
                pairs.append((current, node[table]))
                current = self.n_leaves + len(pairs) - 1
            node.append(current)
        return pairs


def from_order(
    leaves: Sequence[Scope], cards: Sequence[int], order: Sequence[int], keep: Scope, n_late: int = 0
) -> Plan | None:
    """Eliminate bucket by bucket, maximising over the last ``n_late`` variables; None if it is hopeless."""
    plan = Plan(leaves, cards)
    scopes, card = plan.scopes, cards.__getitem__
    last = len(order)
    first_late = last - n_late
    rank = dict(zip(chain(order, keep), count())).__getitem__
    buckets: list[list[int]] = [[] for _ in range(last + len(keep) + 1)]
    for table, scope in enumerate(scopes):
        buckets[min(map(rank, scope)) if scope else -1].append(table)
    for position in range(last):
        if not (inputs := buckets[position]):
            continue
        union = sorted({v for table in inputs for v in scopes[table]}, key=rank)
        cells = prod(map(card, union))
        if cells >= HOPELESS:
            return None
        # Variables that come next, and that no other table waits on, go in the same step.
        gone, end = 1, first_late if position < first_late else last
        while gone < len(union) and (after := position + gone) < end:
            if buckets[after] or order[after] != union[gone]:
                break
            gone += 1
        if len(inputs) > 2 and (cells * len(inputs) > _SMALL or len(inputs) > _MOST_INPUTS):
            inputs = _paired_down(plan, inputs)
        result = plan.add(inputs, union, cells, tuple(union[gone:]))
        buckets[rank(union[gone]) if gone < len(union) else -1].append(result)
        if n_late and position < first_late:
            plan.first_max = len(plan.steps)
    inputs = [table for bucket in buckets[last:] for table in bucket]
    if len(inputs) > 1 or not plan.steps or scopes[-1] != keep:
        cells = prod(map(card, keep))
        if len(inputs) > 2 and (cells * len(inputs) > _SMALL or len(inputs) > _MOST_INPUTS):
            inputs = _paired_down(plan, inputs)
        plan.add(inputs, keep, cells, keep)
    return plan


def from_pairs(
    leaves: Sequence[Scope], cards: Sequence[int], pairs: Iterable[Sequence[int]], keep: Scope
) -> Plan:
    """Multiply tables two at a time, summing each variable out as soon as no other table has it."""
    plan = Plan(leaves, cards)
    holders = Counter(chain(keep, *leaves))
    for pair in pairs:
        union, cells = plan.span(pair)
        for table in pair:
            for v in plan.scopes[table]:
                holders[v] -= 1
        scope = tuple(sorted([v for v in union if holders[v]]))
        for v in scope:
            holders[v] += 1
        plan.add(tuple(pair), union, cells, scope)
    if not plan.steps or plan.scopes[-1] != keep:
        root = [len(plan.scopes) - 1]
        plan.add(root, *plan.span(root), keep)
    return plan


def _paired_down(plan: Plan, inputs: list[int]) -> list[int]:
    """Add steps that multiply a bucket's tables together, cheapest first, until two are left."""

    def multiplied(tables: Sequence[int]) -> int:
        if len(tables) == 1:
            return tables[0]
        union, cells = plan.span(tables)
        return plan.add(tables, union, cells, tuple(sorted(union)))

    def shape(table: int) -> tuple[int, list[int]]:
        union, cells = plan.span([table])
        return cells, sorted(union)

    if len(inputs) > _MOST_PAIRED:
        # A hub's children leave thousands of tables over the same few variables.
        groups = [(key[0], list(tables)) for key, tables in groupby(sorted(inputs, key=shape), shape)]
        inputs = []
        for cells, tables in groups:
            n = _MOST_INPUTS if cells * _MOST_INPUTS <= _SMALL else 2
            while len(tables) > 1:
                tables = [multiplied(tables[start : start + n]) for start in range(0, len(tables), n)]
            inputs += tables
        inputs.reverse()
        while len(inputs) > _MOST_PAIRED:
            inputs.append(multiplied([inputs.pop(), inputs.pop()]))
    while len(inputs) > 2:
        pair = min(combinations(inputs, 2), key=lambda pair: plan.span(pair)[1])
        inputs = [*(table for table in inputs if table not in pair), multiplied(pair)]
    return inputs
