"""Text that a spreadsheet would run as a formula: an apostrophe goes before it in CSV, and comes off again.

Text that has apostrophes before such a start gets one more, so that every text reads back the same.
"""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

_FORMULA = r"(?:\s*[=+\-@]|[\t\r])"
_NUMBER = r"^'* *[-+](?:\d+[.,]?\d*|\.\d+)(?:[eE][-+]?\d+)? *$"


def may_hold(texts: pa.Array, characters: bytes) -> bool:
    """Rule out, far faster than a pattern does, that any of the texts has one of the characters."""
    data = texts.buffers()[2]
    raw = b"" if data is None else data.to_pybytes()
    return any(character in raw for character in characters)


def guarded(texts: pa.Array) -> pa.Array:
    """Return the texts as they are written to CSV."""
    if not may_hold(texts, b"=+-@\t\r"):
        return texts
    return _changed(texts, f"^'*{_FORMULA}", 0, "'")


def unguarded(texts: pa.Array) -> pa.Array:
    """Undo `guarded`."""
    return _changed(texts, f"^'+{_FORMULA}", 1, "") if may_hold(texts, b"'") else texts


def _changed(texts: pa.Array, pattern: str, n_dropped: int, prefix: str) -> pa.Array:
    chosen = pc.match_substring_regex(texts, pattern)
    if not chosen.true_count:
        return texts
    chosen = pc.and_not(chosen, pc.match_substring_regex(texts, _NUMBER))
    return pc.if_else(chosen, pc.utf8_replace_slice(texts, 0, n_dropped, prefix), texts)
