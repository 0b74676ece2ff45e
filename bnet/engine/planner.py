"""Choosing a plan: search only as hard as the predicted cost pays for."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from bnet.engine.order import HOPELESS, greedy
from bnet.engine.plan import Plan, from_order
from bnet.engine.problem import Model, Scope
from bnet.engine.slicing import ESTIMATE
from bnet.errors import TooLarge

_FILL_PAYS = 40_000  # cells for each variable, from which ordering by fill saves more than it costs


def search(model: Model, leaves: Sequence[Scope], keep: Scope, late: Collection[int] = ()) -> Plan:
    """Plan the sum over all variables but ``keep``, or the maximum over ``late`` of the sum over the rest.

    The result depends on the arguments alone, never on the clock or on earlier questions.
    """
    cards = model.cards

    def planned(order: list[int] | None) -> Plan | None:
        return None if order is None else from_order(leaves, cards, order, keep, len(late))

    plan = planned(greedy(leaves, cards, keep, late))
    if plan is not None and plan.cells <= _FILL_PAYS * len(plan.steps):
        return plan
    # Sweeping from roots to leaves suits time series and grids, where greedy orders start many fronts.
    sweep = sorted({v for scope in leaves for v in scope}.difference(keep), key=model.ranks.__getitem__)
    sweep.sort(key=late.__contains__)
    plans = [plan, planned(greedy(leaves, cards, keep, late, by_fill=True)), planned(sweep)]
    if not any(plans):
        raise TooLarge(f"an exact answer needs a table of more than {HOPELESS:.0e} numbers; {ESTIMATE}")
    return min(filter(None, plans), key=lambda plan: plan.cost)
