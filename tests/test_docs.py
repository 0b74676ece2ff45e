"""The README and the pages under docs/ run as written, and their links lead somewhere.

A page's blocks run in order, in one namespace and one empty folder. A ``python`` block with ``>>>`` is a
doctest. In a ``console`` block, each ``$ bnet ...`` line runs, and must print what follows it (``...``
stands for any text) or, if nothing follows, succeed. It may end in ``> FILE`` or ``| head -N``.
"""

import doctest
import re
import shlex
import textwrap
from pathlib import Path
from urllib.parse import unquote

import pytest

from tests.cli_support import run_here
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCED = re.compile(r"^( *)```(\w*)[^\n]*\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
FLAGS = doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def run_page(page):
    text = page.read_text(encoding="utf-8")
    namespace = {"__name__": "__main__"}
    for block in FENCED.finditer(text):
        language, code = block[2], textwrap.dedent(block[3])
        line = text.count("\n", 0, block.start(3))
        if language == "console":
            run_console(code, f"{page}:{line}")
        elif language == "python" and re.search(r"^>>>", code, re.MULTILINE):
            run_doctest(code, namespace, page, line)
        elif language == "python":
            exec(compile("\n" * line + code, page, "exec"), namespace)


def run_doctest(code, namespace, page, line):
    test = doctest.DocTestParser().get_doctest(code, {}, page.name, str(page), line)
    test.globs = namespace  # the parser would take a copy
    report = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=FLAGS)
    assert not runner.run(test, out=report.append, clear_globs=False).failed, "".join(report)


def run_console(session, place):
    for entry in re.split(r"^\$ ", session.replace("\\\n", " "), flags=re.MULTILINE)[1:]:
        command, _, shown = entry.partition("\n")
        program, *words = shlex.split(command, comments=True)
        if program != "bnet":
            continue
        end = next((i for i, word in enumerate(words) if word in (">", "|")), len(words))
        status, printed, messages = run_here(*words[:end])
        match words[end:]:
            case [">", path]:
                Path(path).write_text(printed, encoding="utf-8")
                printed = ""
            case ["|", "head", *_, count]:
                printed = "".join(printed.splitlines(keepends=True)[: abs(int(count))])
            case other:
                assert not other, f"{place}: cannot run {command}"
        assert status == 0 or "error" in shown.lower(), f"{place}: {command} failed: {messages}"
        if shown.strip():
            # A terminal shows both streams, in an order that is lost here.
            outputs = (printed, messages + printed, printed + messages)
            matches = (doctest.OutputChecker().check_output(shown, output, FLAGS) for output in outputs)
            assert any(matches), f"{place}: {command} printed:\n{messages}{printed}"


def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.strip().lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    for link in re.findall(r'(?:\]\(|\bsrc="|\bhref=")([^)"\s]+)', text):
        if not re.match(r"[a-z]+:", link):
            path, _, anchor = unquote(link).partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and target.suffix == ".md" and anchor not in anchors(target)):
                yield link


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")


@each_page
def test_examples_run(page, empty_folder):
    run_page(page)


@each_page
def test_links_lead_somewhere(page):
    assert list(broken_links(page)) == []


@pytest.mark.parametrize(
    "text",
    [
        "```python\nassert 1 == 2\n```",
        "```python\nx = 1\n```\n```python\n>>> x\n2\n```",
        '```console\n$ bnet ask tcp "p(L|R)"\n0.5\n```',
        "```console\n$ bnet info nowhere\n```",
    ],
)
def test_a_wrong_example_is_noticed(text, tmp_path, empty_folder):
    (tmp_path / "page.md").write_text(text)
    with pytest.raises(AssertionError):
        run_page(tmp_path / "page.md")


def test_a_broken_link_is_noticed(tmp_path):
    (tmp_path / "page.md").write_text(
        "# A `b`\n[1](#a-b) [2](#c) [3](page.md) ![4](gone.svg) [5](https://x.org)"
    )
    assert list(broken_links(tmp_path / "page.md")) == ["#c", "gone.svg"]
