"""The home: one folder with the settings, database, forecast files, models, bulletins and cache."""

import os
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tidings.errors import InputError
from tidings.geography.places import Place, by_name, name_key
from tidings.settings import Settings, read_settings
from tidings.urls import is_url

if TYPE_CHECKING:
    from tidings.store.database.connection import Database

SAMPLE_MARK = "SAMPLE.txt"


class Home:
    def __init__(self, path: Path | str | None = None, *, create: bool = True) -> None:
        """Without `create`, a home that has no database reads as empty, and nothing is made on the disk."""
        self._create = create
        if not (path := path or os.environ.get("TIDINGS_HOME")):
            import platformdirs

            path = platformdirs.user_data_path("tidings", appauthor=False)
        self.path = Path(path).expanduser().absolute()
        if self.path.is_file():
            raise InputError(f"The home must be a folder, and {self.path} is a file.")
        self.is_sample = (self.path / SAMPLE_MARK).exists()
        self.cache, self.models, self.bulletins, self.previews = (
            self.path / name for name in ("cache", "models", "bulletins", "previews")
        )
        self.stations = self.path / "observed" / "stations"

    @cached_property
    def settings(self) -> Settings:
        return read_settings(self.path / "tidings.toml")

    @cached_property
    def _database_address(self) -> str | Path:
        # The sample never reaches the live database that the environment may name.
        named = None if self.is_sample else os.environ.get("TIDINGS_DATABASE_URL") or self.settings.database
        if named and (
            named.startswith("sqlite:///") or (named.endswith((".db", ".sqlite")) and ":" not in named)
        ):
            return self.path / named.removeprefix("sqlite:///")
        return named or self.path / "tidings.db"

    @property
    def has_database(self) -> bool:
        return not isinstance(self._database_address, Path) or self._database_address.exists()

    @cached_property
    def database(self) -> Database:
        from tidings.store.database.connection import IN_MEMORY, Database

        if self._create:
            self.path.mkdir(parents=True, exist_ok=True)
        return Database(self._database_address if self._create or self.has_database else IN_MEMORY)

    @property
    def places(self) -> list[Place]:
        """The configured sites. One that has only a name keeps the place under which it is stored."""
        sites = self.settings.sites
        if all(site.lat for site in sites) or not self.has_database:
            return self.settings.places
        from tidings.store.database import queries

        stored = by_name(place for place in queries.places(self.database) if place.point)
        return [
            site.place._replace(point=stored[key].point)
            if not (site.lat or site.place.country) and (key := name_key(site.name)) in stored
            else site.place
            for site in sites
        ]

    def reread(self) -> Home:
        """The same home and database connections, with the settings as they are now."""
        fresh = Home(self.path)
        _ = fresh.settings
        fresh.database = self.database
        return fresh

    def locate(self, setting: str | None) -> str | None:
        """A URL or path from the settings. A relative path starts at the home, wherever the command runs."""
        if not setting or is_url(setting):
            return setting or None
        return str(self.path / Path(setting).expanduser())

    def lock(self, name: str = "store") -> AbstractContextManager[Any]:
        """Held while writing, so that two runs take turns. The system releases it if the holder dies."""
        from filelock import FileLock

        self.path.mkdir(parents=True, exist_ok=True)
        return FileLock(self.path / f".{name}.lock", is_singleton=True)
