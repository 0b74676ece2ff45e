"""Scoring, sampling and fitting tables of data."""

from __future__ import annotations

from bnet.network.structure import Structure


class Tables(Structure):
    """Scoring, sampling and fitting tables of data."""
