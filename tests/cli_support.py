"""Running the command line inside the test process, which is far quicker than starting another."""

import io
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import pytest

from bnet.cli.main import main


class Done(NamedTuple):
    returncode: int
    stdout: str
    stderr: str


def run_here(*arguments):
    stdout, stderr = io.StringIO(), io.StringIO()
    with redirect_stdout(stdout), redirect_stderr(stderr), pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return Done(stop.value.code or 0, stdout.getvalue(), stderr.getvalue())
