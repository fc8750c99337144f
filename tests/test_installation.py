"""Installs into clean environments, away from the checkout. Slow, and needs a package index."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import venv
from pathlib import Path

import pytest
import requests

from tests import servers, world
from tidings.concepts.months import Month

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.skipif(
    not os.environ.get("TIDINGS_TEST_INSTALLATION"),
    reason="set TIDINGS_TEST_INSTALLATION=1 to install into clean environments",
)


@pytest.fixture
def clean(tmp_path, monkeypatch):
    """Runs a command with a new environment first on the PATH."""
    venv.create(tmp_path / "environment", with_pip=True)
    monkeypatch.setenv("PATH", f"{tmp_path}/environment/bin:{os.environ['PATH']}")
    monkeypatch.delenv("PREFECT_API_URL", raising=False)
    monkeypatch.chdir(tmp_path)

    def run(*command, status=0, cwd=None):
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, cwd=cwd)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    return run


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_without_torch(clean, origin, tmp_path, sst_record, providers, configure, mail):
    package = f"git+{ROOT.as_uri()}"
    if origin == "wheel":
        clean("git", "clone", ROOT, "clone")
        clean(sys.executable, "-m", "build", "--outdir", "dist", "clone")
        (package,) = tmp_path.glob("dist/*.whl")
        shutil.rmtree("clone")
        assert package.stat().st_size < 30e6
    clean("pip", "install", "--constraint", ROOT / "constraints.txt", package)
    assert "No module named 'torch'" in clean("python", "-c", "import torch", status=1)
    assert Path(clean("tidings", "demo", "--home", "elsewhere").splitlines()[1]).exists()
    assert "'train' extra" in clean("tidings", "train", "--recipe", "paper", "--out", "model", status=1)
    world.series().to_csv("series.csv")
    assert "Trained own-" in clean(
        "tidings", "train", "--sst", sst_record, "--observed", "series.csv", "--out", "own"
    )

    providers.last = Month.current().plus(-1)
    configure(providers.settings, mail.settings, '[[recipients]]\nemail = "reader@example.org"')
    clean("tidings", "run", "--month", "2021-03", "--model", "seattle")
    port = servers.free_port()
    with subprocess.Popen(
        ["tidings", "serve", "--port", str(port), "--prefect-port", str(servers.free_port())]
    ) as service:
        try:
            servers.wait_for(lambda: mail.messages or service.poll() is not None, 400)
            for path in (
                "/",
                "/static/leaflet/leaflet.js",
                "/map/outlines.json",
                "/search?q=Nairobi",
                "/pictures/relevance.png?at=52,0",
            ):
                requests.get(f"http://127.0.0.1:{port}{path}", timeout=60).raise_for_status()
        finally:
            service.send_signal(signal.SIGINT)
    assert service.returncode == 0 and len(mail.messages) == 1


def test_the_dockerfiles_steps(clean, tmp_path, sst_record):
    """No image is built: its COPY and pip lines run here instead."""
    steps = [
        shlex.split(line) for line in (ROOT / "Dockerfile").read_text().splitlines() if line[:1].isalpha()
    ]
    build = tmp_path / "build"
    build.mkdir()
    for keyword, *words in steps:
        if keyword == "COPY":
            clean("cp", "-r", *(ROOT / source for source in words[:-1]), build / words[-1])
        elif keyword == "RUN" and words[0] == "pip":
            clean(*words, cwd=build)
    shutil.rmtree(build)
    world.series().to_csv("series.csv")
    clean("tidings", "train", "--sst", sst_record, "--observed", "series.csv", "--out", "model")
    clean("tidings", "run", "--sst", sst_record, "--model", "model")
    clean("python", "-c", "import psycopg")
    assert "No module named 'torch'" in clean("python", "-c", "import torch", status=1)
