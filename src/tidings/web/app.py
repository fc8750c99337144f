"""The application: pages, pictures and the JSON API over one home, read-only."""

import gc
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from importlib.resources import files

import anyio.to_thread
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.middleware.gzip import GZipMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

from tidings.concepts.thresholds import AmbiguousThresholdError
from tidings.errors import InputError, NotFoundError, TidingsError
from tidings.reading.names import add_configured_sites
from tidings.service import status as health
from tidings.service.ports import check_port
from tidings.settings import LOOPBACK
from tidings.store.home import Home
from tidings.web import api, list_pages, map_data, outlook_pages, pictures, search
from tidings.web.parameters import OpenHome
from tidings.web.rendering import page

log = logging.getLogger(__name__)
THREADS = 4
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'",
    "X-Content-Type-Options": "nosniff",
}


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        status = 400
        message = " ".join(
            f"The parameter '{fault['loc'][1]}' is not usable: {fault['msg']}." for fault in error.errors()
        )
    elif isinstance(error, HTTPException):
        status = error.status_code
        message = "There is no page at this address." if status == 404 else "These pages are read-only."
    else:
        status = 404 if isinstance(error, NotFoundError) else 400 if isinstance(error, InputError) else 503
        message = error.cause if isinstance(error, TidingsError) else str(error)
    wants_a_page = "text/html" in request.headers.get("accept", "")
    if request.url.path.startswith(("/api/", "/map/")) and not wants_a_page:
        if isinstance(error, AmbiguousThresholdError):
            message += " Add actual=true for a temperature, or actual=false for a departure."
        return JSONResponse({"detail": message}, status)
    if isinstance(error, AmbiguousThresholdError):
        return page(request, "which_threshold", status, message=message)
    if request.query_params.get("form") and status != 503:
        return list_pages.data_page(request, request.app.state.home, message, status)
    title = "Unavailable" if status == 503 else "Nothing to show"
    return page(request, "error", status, title=title, message=message)


def _health(home: OpenHome) -> JSONResponse:
    """`tidings status` for a monitor. The texts can name recipients, so only the topics are given."""
    try:
        findings = list(health.findings(home.reread()))
    except InputError as error:
        findings = [health.Finding("Settings", str(error), True)]
    unwell = list(dict.fromkeys(finding.topic for finding in findings if finding.needs_person))
    return JSONResponse({"ok": not unwell, "attention": unwell}, 503 if unwell else 200)


@asynccontextmanager
async def _with_few_threads(app: FastAPI) -> AsyncIterator[None]:
    """Each thread keeps memory of its own, and more of them would only wait for the interpreter's lock."""
    anyio.to_thread.current_default_thread_limiter().total_tokens = THREADS
    yield


def create_app(home: Home, *, local_only: bool = True) -> FastAPI:
    """`local_only` refuses other host names, so that no other site can read this one by DNS rebinding."""
    # FastAPI's own documentation pages load scripts from outside, so they are turned off.
    app = FastAPI(title="Tidings", version="1", docs_url=None, redoc_url=None, lifespan=_with_few_threads)
    app.state.home = home
    for module in (outlook_pages, list_pages, search, map_data, pictures, api):
        app.include_router(module.router)
    app.get("/health", include_in_schema=False)(_health)
    app.get("/favicon.ico", include_in_schema=False)(lambda: Response(status_code=204))
    app.add_middleware(GZipMiddleware, minimum_size=20_000, compresslevel=1)
    app.mount("/static", StaticFiles(directory=str(files("tidings.templates") / "web" / "static")))
    for kind in (TidingsError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _explain)
    if local_only:
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=[*LOOPBACK, "[::1]"])

    @app.middleware("http")
    async def add_headers(request: Request, respond: Callable[[Request], Awaitable[Response]]) -> Response:
        response = await respond(request)
        response.headers.update(_HEADERS)
        return response

    return app


def serve(home: Home, host: str, port: int) -> None:
    check_port(host, port, "--port")
    try:
        add_configured_sites(home)
    except InputError as error:
        log.warning("%s", error)
    # A command seldom sweeps up garbage. A server must, since every picture leaves cycles of it.
    gc.freeze()
    gc.set_threshold(5_000, 2, 2)
    log.info("The forecasts are at http://%s:%d", host, port)
    uvicorn.run(create_app(home, local_only=host in LOOPBACK), host=host, port=port, log_level="warning")
