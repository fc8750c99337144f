"""The application: pages, pictures and the JSON API over one home, read-only."""

import logging
from collections.abc import Awaitable, Callable
from importlib.resources import files

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.middleware.trustedhost import TrustedHostMiddleware

from tidings.errors import InputError, NotFoundError, TidingsError
from tidings.service.ports import check_port
from tidings.settings import LOOPBACK
from tidings.store.home import Home
from tidings.web import api, pages, pictures

log = logging.getLogger(__name__)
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
        message = str(error)
    if request.url.path.startswith("/api/"):
        return JSONResponse({"detail": message}, status)
    return pages.page(
        request, "error", status, title="Unavailable" if status == 503 else "Nothing to show", message=message
    )


def create_app(home: Home, *, local_only: bool = True) -> FastAPI:
    """`local_only` refuses other host names, so that no other site can read this one by DNS rebinding."""
    # FastAPI's own documentation pages load scripts from outside, so /data describes the API instead.
    app = FastAPI(title="Tidings", version="1", docs_url=None, redoc_url=None)
    app.state.home = home
    for router in (pages.router, pictures.router, api.router):
        app.include_router(router)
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
    _ = home.database
    log.info("The forecasts are at http://%s:%d", host, port)
    uvicorn.run(create_app(home, local_only=host in LOOPBACK), host=host, port=port, log_level="warning")
