"""Drawing a network."""

from __future__ import annotations

from bnet.network.structure import Structure


class Pictures(Structure):
    """Drawing a network."""
