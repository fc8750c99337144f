import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tidings.cli import main

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def data():
    """The folder of real observations that lies beside a development checkout."""
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the real observations in ../shared/data")
    return SHARED / "data"


@pytest.fixture(autouse=True)
def home_path(tmp_path, monkeypatch):
    monkeypatch.setenv("TIDINGS_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def tidings(capsys):
    """Run a command in this process. It must succeed, unless `fails` is set: then it must not."""

    def run(*arguments, fails=False):
        code = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert bool(code) == fails, err or out
        return SimpleNamespace(code=code, out=out, err=err)

    return run


@pytest.fixture
def start():
    """Start a command in a process of its own, which is killed when the test ends."""
    started = []

    def popen(*arguments, env=None, **options):
        command = [sys.executable, "-m", "tidings", *map(str, arguments)]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        started.append(subprocess.Popen(command, env=os.environ | (env or {}), **options))
        return started[-1]

    yield popen
    for process in started:
        process.kill()
        process.wait()
