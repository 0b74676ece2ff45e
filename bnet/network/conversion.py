"""Handing a network to other libraries."""

from __future__ import annotations

from typing import Any

from bnet.interop import pgmpy_models
from bnet.network.structure import Structure


class Conversion(Structure):
    """Handing a network to other libraries."""

    def to_pgmpy(self) -> Any:
        """Return a pgmpy ``DiscreteBayesianNetwork`` with the same tables.

        A stored factor becomes a deterministic true/false child of its variables: observe it as True.
        """
        return pgmpy_models.to_model(self._dag, self._dag.findings(dict.fromkeys(self.factors, True)))
