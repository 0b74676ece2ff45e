"""How far each finding moved an answer."""

from __future__ import annotations

import math
from collections import Counter

from bnet.engine.problem import Limits
from bnet.engine.prune import relevant
from bnet.model.evidence import Given
from bnet.model.finding import Finding
from bnet.progress import track
from bnet.tasks.codec import Codec
from bnet.tasks.conflict import keys_of
from bnet.tasks.query import log_probability
from bnet.tasks.sensitivity import slopes

_PASSES_PAY = 8  # findings from which two backward passes cost less than a query for each
_ROUNDING = 1e-12


def influence(codec: Codec, event: Given, given: Given, limits: Limits) -> dict[str, float]:
    """Return P(event | given) less the same without each finding in turn, largest change first."""
    asked, known = codec.dag.findings(event), codec.dag.findings(given)
    answer = math.exp(log_probability(codec, asked, known, limits))
    without = _without_leaves(codec, asked, known, limits) if answer else {}
    changes = {}
    for position, key in enumerate(track(keys_of(known), "Findings", len(known))):
        if position not in without:
            others = known[:position] + known[position + 1 :]
            without[position] = math.exp(log_probability(codec, asked, others, limits))
        change = answer - without[position]
        changes[key] = change if abs(change) > _ROUNDING * answer else 0.0
    return dict(sorted(changes.items(), key=lambda item: -float(f"{abs(item[1]):.8g}")))


def _without_leaves(
    codec: Codec, asked: list[Finding], known: list[Finding], limits: Limits
) -> dict[int, float]:
    """Answer at once for the observed variables that nothing else depends on, by position in ``known``.

    Forgetting one sets its table's entries to 1, so a probability becomes the sum of its derivatives by them.
    """
    model = codec.engine.model
    uses = Counter(codec.number[variable.name] for finding in known + asked for variable in finding.variables)
    uses.update(u for v in relevant(model, (), codec.encode(known + asked)) for u in model.scopes[v][:-1])
    observed = {i: codec.number[f.variables[0].name] for i, f in enumerate(known) if f.state is not None}
    leaves = {position: v for position, v in observed.items() if uses[v] == 1}
    if len(leaves) < _PASSES_PAY:
        return {}
    found = slopes(codec, asked, known, limits)
    return {position: float(found.joint[v].sum() / found.given[v].sum()) for position, v in leaves.items()}
