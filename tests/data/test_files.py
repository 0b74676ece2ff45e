"""CSV and Parquet files in and out."""

import csv
import gzip
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import bnet
from bnet.data import delimited, source
from bnet.data.opening import open_source
from bnet.data.writer import write

NET = (
    bnet.Builder()
    .add("Café", ["None", "NA", "très, fort"], table=[0.5, 0.3, 0.2])
    .add("Wet", [False, True], table=[0.9, 0.1])
    .add("Size", [1, 2.5], table=[0.6, 0.4])
    .build()
)
CLEAN = 'Café,Wet,Size\nNone,true,1\nNA,,2.5\n"très, fort",false,\n'
LIKELIHOODS = [0.5 * 0.1 * 0.6, 0.3 * 0.4, 0.2 * 0.9]
SEMICOLONS = "Café;Wet;Size\nNone;true;1\nNA;;2,5\ntrès, fort;false;\n"
UNTIDY = {
    "clean": CLEAN,
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": SEMICOLONS.replace(";", "\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "semicolons": SEMICOLONS,
    "sep line": "sep=;\n" + SEMICOLONS,
    "title": "Wet\n\nExported: today,,\n" + CLEAN,
    "title of two lines": '\n"A long\ntitle",,\n' + CLEAN,
    "title with windows lines": ("Title\n\n\n" + CLEAN).replace("\n", "\r\n"),
    "empty rows": CLEAN.replace("\nNA", "\n\n  \nNA") + ",,\n,,\n\n",
    "no last line end": CLEAN.rstrip(),
    "spaces": 'Café, Wet, Size\n None , true, 1\nNA, , 2.5\n "très, fort", false, \n',
    "spellings": 'CAFÉ ,wet,Size\nnone,TRUE,1.0\nNA,NA,2.50\n"Très, fort",0,?\n',
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator on rows": CLEAN.replace("\n", ",\n").replace("Size,", "Size"),
}


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "cases.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.mark.parametrize("kind", UNTIDY)
def test_an_untidy_file_gives_the_clean_result(kind, saved):
    np.testing.assert_allclose(np.exp(NET.log_likelihood(saved(UNTIDY[kind]))), LIKELIHOODS)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("late", ["", " \n"])
def test_a_long_file_streams_with_its_first_accent_far_in(encoding, late, saved, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", 256)
    monkeypatch.setattr(source, "_FILE_CELLS", 800)
    net = bnet.Builder().add("x", ["a", "b", "né"], table=[0.5, 0.3, 0.2]).add("y", [0], table=[1]).build()
    text = "x,y\n" + "a,0\nb,\n" * 200 + ",\n" * 400 + late + "né,0\n" * 200 + ",\n" * 400
    found = np.exp(net.log_likelihood(saved(text.encode(encoding))))
    np.testing.assert_allclose(found, [0.5, 0.3] * 200 + [1] * 400 + [0.2] * 200)


def test_a_row_of_separators_is_a_case_only_where_it_could_be_one(saved):
    np.testing.assert_allclose(np.exp(NET.log_likelihood(saved("Wet,Size\n1,1\n,\n0,\n"))), [0.06, 1, 0.9])
    np.testing.assert_allclose(np.exp(NET.log_likelihood(saved('Wet\n1\n""\n0\n'))), [0.1, 1, 0.9])
    with pytest.warns(bnet.BnetWarning):
        found = NET.log_likelihood(saved("id,Wet\n1,1\n,\n2,\n"))
    np.testing.assert_allclose(np.exp(found), [0.1, 1])


def test_values_that_spell_names_are_not_taken_for_the_header(saved):
    b = bnet.Builder()
    for name in "TFX":
        b.add(name, ["T", "F"], table=[0.9, 0.1])
    with pytest.warns(bnet.BnetWarning):
        found = b.build().log_likelihood(saved("X,other\nF,T\nT,F\n"))
    np.testing.assert_allclose(np.exp(found), [0.1, 0.9])


@pytest.mark.filterwarnings("ignore:these columns")
@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n1,2\n", "no column of .*cases.csv names a variable"),
        ('Title\n\nWet,note\n1,"a\nb"\n\n,\nperhaps,c\n', "line 8, column 'Wet'.*states are False, True"),
        ("Wet,Size\n1,1\n0\n", "line 3: the header has 2 cells, but this row has 1"),
        ("Wet,Size\n1,2,5\n", "line 2: the header has 2 cells, but this row has 3"),
        ('Wet,note\n1,a\n0,"b\n1,c\n1,d\n', "line 3: a quote is opened and never closed"),
        ("Wet,Size\n1,1\nWet,Size\n", "line 3, column 'Wet'"),
        (b"PK\x03\x04abc", "workbook"),
        (gzip.compress(CLEAN.encode())[:-12], "damaged"),
        (b"PAR1 cut off PAR1", "cannot be read as Parquet"),
        (b"\x81\x8d\xff", "neither"),
    ],
)
def test_a_bad_file_is_refused_with_its_place(content, message, saved):
    with pytest.raises(bnet.DataError, match=message):
        NET.log_likelihood(saved(content))


def test_a_missing_file(tmp_path):
    with pytest.raises(bnet.BnetError, match="cannot read .*nothing.csv"):
        NET.fit(tmp_path / "nothing.csv")


def test_a_file_with_no_rows_gives_no_rows(saved, tmp_path):
    pq.write_table(pa.table({"Wet": pa.array([], pa.bool_())}), tmp_path / "none.parquet")
    for path in (saved("Wet,Size"), tmp_path / "none.parquet"):
        assert NET.predict_proba(path, "Café").shape == (0, 3)
        assert len(NET.impute(path)) == 0


def test_impute_keeps_a_files_other_columns_as_text(saved):
    with pytest.warns(bnet.BnetWarning):
        filled = NET.impute(saved("id,wet,note\n007,,a\n008,yes,b\n"))
    assert filled.to_dict("list") == {"id": ["007", "008"], "wet": [False, True], "note": ["a", "b"]}


def test_a_bare_graph_finds_its_weights_and_states_in_a_file(saved):
    fit = bnet.fit([("a", "b")], saved("Counts\na;b;n\nx;TRUE;1,5\nx;false;4,5\ny;true;2\n"), weights="n")
    np.testing.assert_allclose(fit.network.cpt("b").array, [[0.75, 0.25], [0, 1]])


@pytest.mark.parametrize("content", ["Wet;n\n1;1.200\n", 'Wet,n\n1,"1,200"\n'])
def test_a_weight_that_may_be_thousands_is_refused(content, saved):
    with pytest.raises(bnet.DataError, match="line 2, column 'n'.*may or may not be thousands"):
        NET.fit(saved(content), weights="n")


def test_a_row_of_separators_before_the_weights_is_no_case(saved):
    assert NET.fit(saved("Wet,n\n1,1\n,\n0,3\n"), weights="n").network.probability("Wet") == 0.25


TEXTS = [
    "=1+1",
    "+a",
    "-",
    "@x",
    "\tb",
    " =c",
    "'=d",
    "''-e",
    "'f",
    "-5",
    "'-5",
    "a;=b",
    'say "x"',
    "a\nb",
    "é",
    "007",
]


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.csv.gz", "out.parquet"])
def test_text_reads_back_the_same(name, tmp_path):
    table = pa.table({"=name": TEXTS, "coded": pa.array(TEXTS).dictionary_encode()})
    write([table[:3], table[:0], table[3:]], tmp_path / name)
    found = open_source(tmp_path / name, table.column_names)
    assert found.header == table.column_names
    for position in range(2):
        assert [text for batch in found.batches([position]) for text in batch.columns[0].to_pylist()] == TEXTS


def test_csv_holds_no_formula_and_every_digit(tmp_path):
    numbers = -np.random.default_rng(0).random(len(TEXTS))
    write([pa.table({"=name": TEXTS, "number": numbers})], tmp_path / "out.csv")
    with open(tmp_path / "out.csv", newline="", encoding="utf-8") as stream:
        texts, found = zip(*csv.reader(stream))
    assert [text for text in texts if text.lstrip(" ").startswith(tuple("=+-@\t\r"))] == ["-5"]
    assert list(map(float, found[1:])) == numbers.tolist()


def test_a_failed_write_leaves_the_old_file(saved):
    def tables():
        yield pa.table({"a": [1]})
        raise bnet.DataError("a bad row")

    path = saved("old")
    with pytest.raises(bnet.DataError):
        write(tables(), path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_counting_a_file_holds_only_a_piece_of_it(saved, monkeypatch):
    monkeypatch.setattr(source, "_FILE_CELLS", 2**14)
    monkeypatch.setattr(delimited, "_BLOCK", 2**14)
    NET.fit(saved("Wet,Size\n1,1\n"))
    path = saved("Wet,Size\n" + "1,1\n0,1\n0,1\n0,1\n" * 200_000)
    tracemalloc.start()
    fit = NET.fit(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fit.network.probability("Wet") == 0.25
    assert peak < 800_000  # a byte for each row


def test_parquet_from_pandas(tmp_path):
    frame = pd.DataFrame({"Café": pd.Categorical(["None", "NA", "très, fort"]), "Size": [1, 2.5, None]})
    frame.assign(Wet=[True, None, False]).set_axis([5, 3, 9]).to_parquet(tmp_path / "cases.parquet")
    np.testing.assert_allclose(np.exp(NET.log_likelihood(tmp_path / "cases.parquet")), LIKELIHOODS)


def test_a_state_that_pandas_turned_into_a_blank_is_refused(tmp_path):
    net = bnet.example("insurance")
    net.sample(50, seed=0)[["Accident", "Age"]].to_csv(tmp_path / "cases.csv", index=False)
    damaged, message = pd.read_csv(tmp_path / "cases.csv"), "never Accident=None.*keep_default_na=False"
    for call in (net.log_likelihood, net.fit):
        with pytest.raises(bnet.DataError, match=f"column 'Accident'.*{message}"):
            call(damaged)
    with pytest.warns(bnet.BnetWarning, match=message):  # so few rows may well have true blanks
        net.log_likelihood(damaged.head(3))
    declared = damaged.astype({"Accident": pd.CategoricalDtype(net.variables["Accident"].states)})
    assert np.isfinite(net.log_likelihood(declared)).all()
    intact = pd.read_csv(tmp_path / "cases.csv", keep_default_na=False)
    assert net.log_likelihood(intact) == pytest.approx(net.log_likelihood(tmp_path / "cases.csv"))
