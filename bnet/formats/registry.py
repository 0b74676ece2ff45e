"""Reading and writing network files in whichever format they have."""

from __future__ import annotations

import gzip
import os
import zlib

from bnet import files
from bnet.errors import FileError, ModelError, ParseError
from bnet.formats import bif, native
from bnet.model.dag import Dag

_FORMATS = {"bif": bif, "json": native}


def read(path: files.FilePath, format: str | None = None, normalize: bool = False) -> Dag:
    """Read a network file, which may be gzipped."""
    name = os.fspath(path)
    with files.reporting("read", path), open(path, "rb") as stream:
        raw = stream.read()
    try:
        text = files.decode(gzip.decompress(raw) if raw[:2] == b"\x1f\x8b" else raw)
    except (OSError, EOFError, zlib.error) as error:
        raise ParseError(f"the gzip data is damaged: {error}", name) from None
    if text is None:
        raise ParseError("this is not a text file", name)
    module = _FORMATS[format or ("json" if text.lstrip().startswith("{") else "bif")]
    try:
        dag: Dag = module.read(text, normalize)
    except ParseError as error:
        error.file = name
        raise
    except ModelError as error:
        raise ModelError(f"{name}: {error}") from None
    return dag


def write(dag: Dag, path: files.FilePath, format: str | None = None) -> None:
    """Write a network in the format that the path's suffix names."""
    name = os.fspath(path).lower()
    suffix = format or name.removesuffix(".gz").rpartition(".")[2]
    if suffix not in _FORMATS:
        raise FileError(f"cannot tell a format from {os.fspath(path)}; end it in .bif or .json")
    raw = _FORMATS[suffix].write(dag).encode()
    with files.replacing(path) as stream:
        stream.write(gzip.compress(raw, mtime=0) if name.endswith(".gz") else raw)
