"""The one way that kernels are compiled."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

# Fusing a multiply with an add is allowed; assuming away infinities or reordering sums is not.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}


def kernel(function: F) -> F:
    """Compile ``function`` on first use, and keep the machine code on disk if there is anywhere to."""
    try:
        return cast(F, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # numba found no writable folder
        return cast(F, numba.njit(**_OPTIONS)(function))


def inlined(function: F) -> F:
    """Make ``function`` part of each kernel that calls it. It cannot be called from Python."""
    return cast(F, numba.njit(inline="always", **_OPTIONS)(function))
