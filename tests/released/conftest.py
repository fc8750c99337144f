import shutil
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy
from alembic import command
from alembic.config import Config

from tidings.store import database


def copy_to_postgresql(file, url):
    """The same rows, under the same version of the schema."""
    tables = sqlalchemy.MetaData()
    with (
        sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).begin() as target,
        closing(
            sqlalchemy.create_engine(f"sqlite:///{file}", poolclass=sqlalchemy.NullPool).connect()
        ) as source,
    ):
        config = Config(attributes={"connection": target})
        config.set_main_option("script_location", str(Path(database.__file__).with_name("migrations")))
        command.upgrade(config, source.exec_driver_sql("SELECT version_num FROM alembic_version").scalar())
        target.exec_driver_sql("SET TIME ZONE 'UTC'")
        tables.reflect(source)
        for table in tables.sorted_tables:
            if table.name != "alembic_version" and (rows := source.execute(table.select()).mappings().all()):
                target.execute(table.insert(), rows)
        for name in {"sst_months", "runs", "events", "forecast_labels", "station_observations"} & {
            *tables.tables
        }:
            target.exec_driver_sql(f"SELECT setval('{name}_id_seq', (SELECT MAX(id) FROM {name}))")
    file.unlink()


@pytest.fixture
def unpack(home_path):
    """Put a release's frozen home in place. With the URL of a PostgreSQL database, its rows move there."""

    def of_release(release, url="sqlite", *statements):
        shutil.unpack_archive(Path(__file__).with_name(release) / "home.tar.xz", home_path)
        file = home_path / "tidings.db"
        with sqlalchemy.create_engine(
            f"sqlite:///{file}", poolclass=sqlalchemy.NullPool
        ).begin() as connection:
            for statement in statements:
                connection.exec_driver_sql(statement)
        if url.startswith("postgresql"):
            copy_to_postgresql(file, url)

    return of_release
