"""Writing a table, piece by piece, as CSV or Parquet."""

from __future__ import annotations

import gzip
import os
import sys
from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bnet import files
from bnet.data.formulas import guarded, may_hold
from bnet.data.source import file_rows
from bnet.errors import DataError, FileError

_DELIMITERS = {"": ",", ".csv": ",", ".txt": ",", ".tsv": "\t"}


def write(tables: Iterable[pa.Table], path: files.FilePath | None) -> None:
    """Write one or more tables with the same columns, one under another, holding only one at a time.

    The suffix chooses the format: ``.parquet``, or ``.csv`` or ``.tsv`` with an optional ``.gz``. With no
    path, or ``-``, CSV goes to standard output. A file is replaced only once all of it is written. In CSV,
    text that a spreadsheet would run as a formula gets an apostrophe, which the reader takes off again.
    """
    if path is None or path == "-":
        sys.stdout.flush()
        _write_csv(tables, sys.stdout.buffer, ",")
        return
    name = os.fspath(path).lower()
    suffix = os.path.splitext(name.removesuffix(".gz"))[1]
    is_parquet = name.endswith((".parquet", ".pq"))
    if not is_parquet and suffix not in _DELIMITERS:
        raise FileError(f"cannot tell a table's format from {os.fspath(path)}; end it in .csv or .parquet")
    with files.replacing(path) as stream:
        if is_parquet:
            _write_parquet(tables, stream)
        elif name.endswith(".gz"):
            with gzip.GzipFile("", "wb", 6, stream, mtime=0) as zipped:
                _write_csv(tables, zipped, _DELIMITERS[suffix])
        else:
            _write_csv(tables, stream, _DELIMITERS[suffix])


def _write_parquet(tables: Iterable[pa.Table], stream: Any) -> None:
    rest = iter(tables)
    first = next(rest)
    if len(set(first.column_names)) < first.num_columns:
        raise DataError("two columns have one name, which Parquet does not allow; rename one, or write CSV")
    with pq.ParquetWriter(stream, first.schema) as writer:
        for table in chain([first], rest):
            writer.write_table(table)


def _write_csv(tables: Iterable[pa.Table], stream: Any, delimiter: str) -> None:
    # pyarrow's own writer puts quotes around every text.
    for n, table in enumerate(tables):
        names = table.column_names
        if n == 0:
            stream.write(_lines([_cells(pa.array([name]), name) for name in names], delimiter))
        for batch in table.to_batches(file_rows(len(names))):
            if len(batch):
                cells = [_cells(column, name) for column, name in zip(batch.columns, names)]
                stream.write(_lines(cells, delimiter))


def _cells(column: pa.Array, name: str) -> pa.Array:
    """Return a column's cells as they appear in the file."""
    if pa.types.is_dictionary(column.type):
        return _cells(column.dictionary, name).take(column.indices)
    try:
        texts = column.cast(pa.string())
    except pa.ArrowException:
        raise DataError(f"CSV cannot hold the column {name!r} ({column.type}); write Parquet") from None
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return texts
    texts = guarded(texts)
    # A spreadsheet may split at any of these, and so find a formula in the middle of a bare cell.
    if may_hold(texts, b'",;\t\r\n'):
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
        texts = pc.if_else(pc.match_substring_regex(texts, r'[",;\t\r\n]'), quoted, texts)
    return texts


def _lines(cells: list[pa.Array], delimiter: str) -> pa.Buffer:
    last = cells[-1].fill_null("")
    if len(cells) == 1:
        last = pc.if_else(pc.equal(last, ""), '""', last)  # an empty line would be no row
    ended = pc.binary_join_element_wise(last, "\n", "")
    lines = pc.binary_join_element_wise(*cells[:-1], ended, delimiter, null_handling="replace")
    _, offsets, data = lines.buffers()
    return data[: int(np.frombuffer(offsets, np.int32)[len(lines)])]
