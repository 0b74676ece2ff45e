"""The entry point, which turns a user's mistake into a short message."""

from __future__ import annotations

import importlib
import io
import os
import pkgutil
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

import bnet
from bnet import progress
from bnet.cli import commands
from bnet.cli.app import app

_BROKEN_PIPE = 141  # what a shell reports for a program ended by SIGPIPE


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"bnet {bnet.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Declare the options that come before a command."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command line, and exit."""
    for module in pkgutil.iter_modules(commands.__path__):
        importlib.import_module(f"{commands.__name__}.{module.name}")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal cannot show
    try:
        with warnings.catch_warnings(), progress.shown():
            warnings.simplefilter("always", bnet.BnetWarning)
            warnings.showwarning = lambda message, *_, **__: print(f"warning: {message}", file=sys.stderr)
            try:
                app(arguments, prog_name="bnet")
            except SystemExit as stop:
                if isinstance(stop.__context__, BrokenPipeError):  # typer gives it a mistake's status
                    raise stop.__context__ from None
                raise
            finally:
                sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python fails to flush at exit
        sys.exit(_BROKEN_PIPE)
    except (bnet.BnetError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1)
