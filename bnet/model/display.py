"""Labelled arrays as plain text and as HTML."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from bnet.model.variable import Array, Variable

_MOST_ROWS = 24


def table_text(title: str, variables: Sequence[Variable], array: Array) -> str:
    """Return the title over one aligned line for each cell."""
    rows = _rows(variables, array)
    if len(variables) > 1:
        rows.insert(0, [*(variable.name for variable in variables), ""])
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join([title, *(("  " + "  ".join(map(str.ljust, row, widths))).rstrip() for row in rows)])


def table_html(variables: Sequence[Variable], array: Array, heading: str = "value") -> str:
    """Return an HTML table with one row for each cell."""
    from html import escape

    head = "".join(f"<th>{escape(text)}</th>" for text in [*(v.name for v in variables), heading])
    body = "".join(
        "<tr>" + "".join(f"<td>{escape(text)}</td>" for text in row) + "</tr>"
        for row in _rows(variables, array)
    )
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def _rows(variables: Sequence[Variable], array: Array) -> list[list[str]]:
    def row(cell: int) -> list[str]:
        index = np.unravel_index(cell, array.shape)
        return [*(str(v.states[i]) for v, i in zip(variables, index)), f"{array[index]:.5g}"]

    if array.size <= _MOST_ROWS:
        return [row(cell) for cell in range(array.size)]
    gap = ["..."] * (len(variables) + 1)
    return [*map(row, range(4)), gap, *map(row, range(array.size - 4, array.size))]
