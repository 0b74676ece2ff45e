"""What to test next, what an answer rests on, and approximate answers."""

from __future__ import annotations

from bnet.network.structure import Structure


class Diagnosis(Structure):
    """What to test next, what an answer rests on, and approximate answers."""
