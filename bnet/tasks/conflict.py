"""Which findings make evidence impossible."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from bnet.errors import TooLarge, listing
from bnet.model.finding import Finding

Possible = Callable[[Sequence[Finding]], bool]


def explain_conflict(findings: list[Finding], possible: Possible) -> tuple[dict[str, Any], str]:
    """Return a minimal impossible subset of impossible findings, as a mapping and in words.

    An observed state is keyed by its variable's name, and any other finding by its label.
    """
    conflict = _minimal([], findings, possible)
    names = Counter(finding.variables[0].name for finding in conflict if finding.state is not None)
    mapping: dict[str, Any] = {}
    for finding in conflict:
        if finding.state is not None and names[(variable := finding.variables[0]).name] == 1:
            mapping[variable.name] = variable.states[finding.state]
        else:
            key = finding.label
            while key in mapping:
                key += "'"
            mapping[key] = finding
    labels = listing([finding.label for finding in conflict], str)
    return mapping, f"{labels} cannot hold together" if len(
        conflict
    ) > 1 else f"{labels} has probability zero"


def _minimal(kept: list[Finding], candidates: list[Finding], possible: Possible) -> list[Finding]:
    """Junker's QuickXplain: by halving, find the fewest candidates that are impossible beside ``kept``."""

    def ruled_out(findings: list[Finding]) -> bool:
        try:
            return not possible(findings)
        except TooLarge:  # fewer findings cut the network less; keeping them leaves a true conflict
            return False

    if len(candidates) <= 1:
        return candidates
    first, second = candidates[: len(candidates) // 2], candidates[len(candidates) // 2 :]
    if ruled_out(kept + first):
        return _minimal(kept, first, possible)
    needed = _minimal(kept + first, second, possible)
    return needed if ruled_out(kept + needed) else _minimal(kept + needed, first, possible) + needed
