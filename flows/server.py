"""Prefect's server, closed to the web pages that are open on this machine. `tidings serve` starts this
module.

The server has no login, and by default obeys any origin. Its CORS setting alone would still let a page send
simple requests, open a WebSocket, or read by DNS rebinding.
"""

import sys

import uvicorn
from prefect.server.api.server import create_app
from prefect.settings import get_current_settings
from starlette.datastructures import Headers
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from tidings.settings import LOOPBACK


def only_from(origins: list[str], app: ASGIApp) -> ASGIApp:
    """A browser names the page behind a request. Other clients name none, and pass."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        origin = None if scope["type"] == "lifespan" else Headers(scope=scope).get("origin")
        allowed = origin is None or origin in origins or "*" in origins
        await (app if allowed else PlainTextResponse("This origin is not allowed.", 403))(
            scope, receive, send
        )

    return guarded


def run(host: str, port: int) -> None:
    origins = get_current_settings().server.api.cors_allowed_origins.split(",")
    app = only_from(origins, create_app(final=True))
    if host in LOOPBACK:
        app = TrustedHostMiddleware(app, [*LOOPBACK, "[::1]"])
    uvicorn.run(app, host=host, port=port, log_level="warning")


if __name__ == "__main__":
    run(sys.argv[1], int(sys.argv[2]))
