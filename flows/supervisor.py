"""`tidings serve`: Prefect's server, the worker and the web pages, started and stopped together."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress

import requests
from filelock import FileLock, Timeout

from tidings.errors import InputError, UnavailableError
from tidings.processes import end_with_parent
from tidings.service import jobs
from tidings.service.ports import check_port
from tidings.store.database import runs
from tidings.store.home import Home
from tidings.urls import public_name

log = logging.getLogger(__name__)
STARTUP_SECONDS = 180
SHUTDOWN_SECONDS = 15
ALLOWED_ORIGINS = "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS"


def _stop(child: subprocess.Popen[bytes]) -> None:
    """Ask, wait, then end whatever is left of its group. Every step is safe to kill."""
    child.terminate()
    with suppress(subprocess.TimeoutExpired):
        child.wait(SHUTDOWN_SECONDS)
    with suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()


def _answers(api: str) -> bool:
    try:
        return requests.get(f"{api}/health", timeout=5).status_code < 500
    except requests.RequestException:
        return False


def serve(home: Home, host: str, port: int, prefect_host: str, prefect_port: int) -> None:
    """Run until SIGINT or SIGTERM. If a part dies the rest stop too, for a service manager to restart."""
    external = os.environ.get("PREFECT_API_URL")
    api = external or f"http://{prefect_host.replace('0.0.0.0', '127.0.0.1')}:{prefect_port}/api"
    os.environ["TIDINGS_HOME"] = str(home.path)
    if not external:
        os.environ.update(PREFECT_API_URL=api, PREFECT_HOME=str(home.path / "prefect"))
        # Prefect would unpack its UI into the installation, which a service account cannot write to.
        os.environ["PREFECT_SERVER_UI_STATIC_DIRECTORY"] = str(home.path / "prefect" / "ui")
        own_pages = (f"http://{name}:{prefect_port}" for name in ("127.0.0.1", "localhost", prefect_host))
        os.environ.setdefault(ALLOWED_ORIGINS, ",".join(own_pages))
    jobs.prepare_all(home)
    home.settings.schedule.check()
    stopping = threading.Event()
    children: dict[str, subprocess.Popen[bytes]] = {}
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())

    def running(seconds: float) -> bool:
        if stopping.wait(seconds):
            return False
        for name, child in children.items():
            if child.poll() is not None:
                raise UnavailableError(
                    f"{name} stopped with status {child.returncode}. Its messages are above."
                )
        return True

    with ExitStack() as stack:

        def start(name: str, *command: object) -> None:
            arguments = [sys.executable, "-m", *map(str, command)]
            children[name] = subprocess.Popen(
                arguments,
                cwd=home.path,
                stdout=sys.stderr,
                start_new_session=True,
                preexec_fn=end_with_parent,
            )
            stack.callback(_stop, children[name])

        try:
            stack.enter_context(FileLock(home.path / ".serve.lock", timeout=0))
        except Timeout:
            raise InputError(f"`tidings serve` is already running in {home.path}.") from None
        check_port(host, port, "--port")
        if not external:
            check_port(prefect_host, prefect_port, "--prefect-port")
            start("Prefect's server", "tidings.flows.server", prefect_host, prefect_port)
        stack.enter_context(runs.recorded(home, "serve"))
        start("The web view", "tidings", "web", "--host", host, "--port", port)
        deadline = time.monotonic() + STARTUP_SECONDS
        while not _answers(api):
            if not running(0.5):
                return
            if time.monotonic() > deadline:
                raise UnavailableError(f"Prefect's server at {public_name(api)} did not answer.")
        start("The worker", "tidings.flows.deployments")
        log.info(
            "Tidings is running. Forecasts: http://%s:%d  Prefect: %s",
            host,
            port,
            public_name(api).removesuffix("/api"),
        )
        while running(1):
            pass
    log.info("Tidings has stopped.")
