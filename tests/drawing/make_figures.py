"""Remake docs/images from the code in the pages: ``python -m tests.drawing.make_figures``."""

import contextlib
import re
import shutil
import tempfile

import matplotlib

from tests.support import ROOT
from tests.test_docs import run_page


def main():
    matplotlib.use("agg")
    for page in sorted((ROOT / "docs").glob("*.md")):
        text = page.read_text(encoding="utf-8")
        figures = [name for name in re.findall(r"\]\(images/([^)]+)\)", text) if f'"{name}"' in text]
        if figures:
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                run_page(page)
                for name in figures:
                    print(shutil.copy(name, ROOT / "docs" / "images"))


if __name__ == "__main__":
    main()
