"""Connections to SQLite or PostgreSQL, with the schema brought up to date on first use."""

import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    Connection,
    Engine,
    Executable,
    NullPool,
    StaticPool,
    Table,
    create_engine,
    event,
    inspect,
    make_url,
    text,
)
from sqlalchemy.exc import ArgumentError, DBAPIError

from tidings.errors import InputError, UnavailableError, require_extra
from tidings.store.database.schema import HEAD
from tidings.urls import with_escaped_login

IN_MEMORY = "sqlite://"
MIGRATION_SECONDS = 3600
_MIGRATION_LOCK = 0x71D1265


def _prepare_sqlite(connection: Any, _: Any) -> None:
    connection.execute("PRAGMA foreign_keys = ON")


def _engine(address: str | Path) -> Engine:
    try:
        if isinstance(address, Path):
            url = URL.create("sqlite", database=str(address))
        else:
            url = make_url(with_escaped_login(address))
    except ArgumentError, ValueError:
        raise InputError("The database is not a URL such as postgresql://user@host/tidings.") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        require_extra("postgres", "PostgreSQL")
        from tidings.store.database import postgresql

        return postgresql.engine(url)
    if url.get_backend_name() != "sqlite":
        raise InputError(f"The database must be SQLite or PostgreSQL, not {url.get_backend_name()}.")
    # No pool, so that a restored file is the one that the next query reads.
    pool = NullPool if url.database else StaticPool
    engine = create_engine(url, poolclass=pool, connect_args={"timeout": 120, "check_same_thread": False})
    event.listen(engine, "connect", _prepare_sqlite)
    return engine


class Database:
    def __init__(self, address: str | Path) -> None:
        self.engine = _engine(address)
        weakref.finalize(self, self.engine.dispose)
        self.name = self.engine.url.set(query={}).render_as_string(hide_password=True)
        with self.reading() as connection:
            version = _version(connection)
        if version and version > HEAD:
            raise InputError(f"{self.name} was written by a newer Tidings. Upgrade to open it.")
        if version != HEAD:
            self._migrate()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]
            raise UnavailableError(f"The database {self.name} failed: {cause}") from None

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """One transaction, which is stored completely or not at all."""
        with self.reading() as connection, connection.begin():
            if connection.dialect.name == "sqlite":  # its driver would start none for reads or DDL
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                # A month's rows touch a page of the index for each site, which is over the default 2 MB.
                connection.exec_driver_sql("PRAGMA cache_size = -16000")
            yield connection

    def rows(self, query: Executable) -> list[Any]:
        with self.reading() as connection:
            return list(connection.execute(query))

    def _migrate(self) -> None:
        from alembic import command
        from alembic.config import Config

        with self.writing() as connection:
            if connection.dialect.name == "postgresql":
                vars(connection.connection.driver_connection)["reply_seconds"] = MIGRATION_SECONDS
                connection.execute(text(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})"))
            config = Config(attributes={"connection": connection})
            config.set_main_option(
                "script_location", str(Path(__file__).parent / "migrations").replace("%", "%%")
            )
            command.upgrade(config, "head")
        if self.engine.dialect.name == "postgresql":
            self.engine.dispose()  # the connection with the long deadline is not used again
        else:
            # A table that was rebuilt leaves its old pages in the file. If they stay, later rows fill them.
            with suppress(UnavailableError), self.reading() as connection:
                connection.exec_driver_sql("VACUUM")


def _version(connection: Connection) -> str | None:
    if inspect(connection).has_table("alembic_version"):
        return connection.scalar(text("SELECT version_num FROM alembic_version"))
    return None


def insert_rows(connection: Connection, table: Table, rows: Sequence[tuple[Any, ...]], **shared: Any) -> None:
    """The driver takes tuples three times as fast as SQLAlchemy takes dictionaries.

    They hold plain values, for the table's columns in order: all but an `id`, and those that are `shared`.
    """
    if not rows:
        return
    names = [column.name for column in table.c if column.name != "id" and column.name not in shared]
    constants = []
    for name, value in shared.items():
        convert = table.c[name].type.dialect_impl(connection.dialect).bind_processor(connection.dialect)
        constants.append(convert(value) if convert else value)
    columns = ", ".join(f'"{name}"' for name in (*names, *shared))
    places = ", ".join(["?" if connection.dialect.positional else "%s"] * (len(names) + len(shared)))
    connection.exec_driver_sql(
        f"INSERT INTO {table.name} ({columns}) VALUES ({places})",
        [(*row, *constants) for row in rows] if constants else rows,
    )
