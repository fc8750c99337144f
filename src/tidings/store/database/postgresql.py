"""Connections to PostgreSQL that give up on a server which has stopped answering."""

from typing import Any

import psycopg
from sqlalchemy import URL, Engine, create_engine, event

from tidings.deadlines import hanging_up_after

CONNECT_SECONDS = 10
REPLY_SECONDS = 60


class _Connection(psycopg.Connection[Any]):
    """A frozen server cannot enforce a statement_timeout, and its kernel still answers TCP keepalives."""

    reply_seconds: float | None = None

    def wait(self, *arguments: Any, **options: Any) -> Any:
        seconds = self.reply_seconds or REPLY_SECONDS
        with hanging_up_after(seconds, self.fileno()) as expired:
            try:
                return super().wait(*arguments, **options)
            except psycopg.OperationalError:
                if expired.is_set():
                    raise psycopg.OperationalError(f"it did not answer within {seconds:g} seconds.") from None
                raise


def engine(url: URL) -> Engine:
    made = create_engine(
        url.set(drivername="postgresql+psycopg"),
        pool_pre_ping=True,
        connect_args={"connect_timeout": CONNECT_SECONDS},
    )
    event.listen(made, "do_connect", lambda _, __, given, options: _Connection.connect(*given, **options))
    return made
