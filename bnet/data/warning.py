"""Warnings that point at the caller's line."""

from __future__ import annotations

import inspect
import warnings

from bnet.errors import BnetWarning


def warn(message: str) -> None:
    """Give a BnetWarning, from however deep in the package."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("bnet."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, BnetWarning, stacklevel=level)
