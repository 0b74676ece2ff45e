"""The kernel that finds a column's distinct texts."""

import numpy as np
import pyarrow as pa
import pytest

from bnet.data.short_texts import factorized


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.string_view()])
def test_every_cell_gets_its_own_text(kind):
    rng = np.random.default_rng(0)
    for _ in range(150):
        # Texts of each length that differ in one byte, anywhere, from a run of the same letter.
        longest = 12 if kind == pa.string_view() else 40
        pool = [None, "", "a" * 8]
        for length in rng.integers(1, longest + 1, 4):
            pool += ["a" * at + "b\0"[at % 2] + "a" * (length - at - 1) for at in range(length)][-30:]
        texts = ["a" * 8, *(pool[i] for i in rng.integers(len(pool), size=200))]
        skipped = int(rng.integers(20))
        values, indices = factorized(pa.array(texts, kind)[skipped:])
        assert [values[i] or "" for i in indices] == [text or "" for text in texts[skipped:]]
        assert len(values) == len({text or "" for text in texts[skipped:]})


def test_a_null_may_hide_any_bytes():
    _, offsets, data = pa.array(["long enough"] * 3).buffers()
    texts = pa.Array.from_buffers(pa.string(), 3, [pa.py_buffer(b"\x05"), offsets, data])
    values, indices = factorized(texts)
    assert [values[i] for i in indices] == ["long enough", None, "long enough"]


def test_what_it_cannot_do_is_left_to_arrow():
    assert factorized(pa.array(map(str, range(128)))) is None
    assert factorized(pa.array(["thirteen byte"], pa.string_view())) is None
    assert factorized(pa.array(["", None])) is None
