"""A drawn network, and the files that can be made of it."""

from __future__ import annotations

import copy
import math
import os
import re
from typing import TYPE_CHECKING

from bnet import files
from bnet.drawing.graphviz import rendered
from bnet.errors import FileError, TooLarge

if TYPE_CHECKING:
    import pydot

FORMATS = ("svg", "png", "pdf", "dot")
MOST_PIXELS = 100_000_000
_MOST_SIDE = 32_000  # pixels; Cairo cannot draw a longer one
_QUICK_PIXELS = 8_000_000  # past this, sharpness costs more time and disk than it is worth
_BEST_DPI = 192
_SCREEN_DPI = 96
_LEAST_DPI = 72  # any lower and the text cannot be read


class Picture:
    """A drawing of a network. A notebook shows it; `save` writes it."""

    def __init__(self, graph: pydot.Dot) -> None:
        self._graph = graph
        self._rendered: dict[str, bytes] = {}

    @property
    def dot(self) -> str:
        """The picture in Graphviz's DOT language."""
        return self._graph.to_string()

    def to_pydot(self) -> pydot.Dot:
        """Return a copy of the graph, to restyle."""
        return copy.deepcopy(self._graph)

    def render(self, format: str = "svg") -> bytes:
        """Return the content of an ``svg``, ``png``, ``pdf`` or ``dot`` file."""
        format = checked_format(format)
        if format == "dot":
            return self.dot.encode()
        if format not in self._rendered:
            self._rendered[format] = rendered(self.dot, format, self._dpi() if format == "png" else 72)
        return self._rendered[format]

    def save(self, path: files.FilePath, format: str | None = None) -> None:
        """Write the picture in the format of the path's suffix: .svg, .png, .pdf or .dot. It is atomic."""
        format = checked_format(format, path)
        with files.replacing(path) as stream:
            stream.write(self.render(format))

    def __repr__(self) -> str:
        return "<Picture: show it in a notebook, or call .save('network.svg')>"

    def _repr_svg_(self) -> str:
        return self.render("svg").decode()

    def _dpi(self) -> int:
        """Return the sharpest resolution at which a PNG stays within the limits."""
        width, height = (int(n) / 72 for n in re.findall(rb'(?:width|height)="(\d+)pt"', self.render())[:2])
        wanted = min(_BEST_DPI, max(_SCREEN_DPI, math.sqrt(_QUICK_PIXELS / (width * height))))
        dpi = int(min(wanted, math.sqrt(MOST_PIXELS / (width * height)), _MOST_SIDE / max(width, height)))
        if dpi < _LEAST_DPI:
            raise TooLarge(
                f"the picture measures {width:.0f} by {height:.0f} inches, too large for a legible PNG; "
                "save it as .svg, or draw a part of it with focus"
            )
        return dpi


def checked_format(format: str | None, path: files.FilePath = "") -> str:
    """Return the format asked for or, failing that, the one that the path's suffix names."""
    chosen = str(os.path.splitext(path)[1] if format is None else format).lower().removeprefix(".")
    if chosen in FORMATS:
        return chosen
    if format is None:
        raise FileError(f"cannot write {os.fspath(path)}: end a picture's name with .svg, .png, .pdf or .dot")
    raise FileError(f"there is no picture format {format!r}; use svg, png, pdf or dot")
