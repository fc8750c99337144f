"""The named sites. Every stored site has rows for every stored revision whose model covers it."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby, product

from sqlalchemy import Connection, delete, insert, select, update

from tidings.concepts.periods import LENGTHS, offsets
from tidings.concepts.predictands import TEMPERATURE
from tidings.concepts.units import UNITS
from tidings.errors import InputError, ModelError
from tidings.geography.places import Place, by_name, describe_point, name_key
from tidings.progress import progress
from tidings.store.database import queries, schema
from tidings.store.home import Home

log = logging.getLogger(__name__)


def add(home: Home, places: Sequence[Place]) -> list[Place]:
    """Store those of the places that are new, with their past. Returns each under its stored name.

    A place that would move a stored site is an error, once the others are stored.
    """
    new, refusals = _new(home, places)
    if new:
        with home.lock(), home.database.writing() as connection:
            _add(home, connection, _new(home, places)[0])
    stored = {name_key(place.name): place.name for place in queries.places(home.database)}
    _set_normals(home, stored)
    if refusals:
        raise InputError(refusals[0])
    return [place._replace(name=stored[name_key(place.name)]) for place in places]


def _new(home: Home, places: Sequence[Place]) -> tuple[list[Place], list[str]]:
    """Unknown names, and known names with a new position that changes none of their stored forecasts.

    Also returns why any other change is refused.
    """
    known = by_name(queries.places(home.database))
    new = {}
    refusals = []
    for place in places:
        key = name_key(place.name)
        stored = known.get(key)
        if stored is None or (place[1:] != stored[1:] == (None, None)):
            new[key] = known[key] = place._replace(name=stored.name if stored else place.name)
        elif (place.country and stored.point) or (place.point and stored.country):
            was = "a whole country" if stored.country else "a position, and not as a whole country"
            refusals.append(
                f"The site {stored.name} is stored as {was}. Choose another name, or first run `tidings "
                "sites forget` on it."
            )
        elif place.point and stored.point and place.point != stored.point:
            if _keeps_its_series(home, stored, place):
                new[key] = known[key] = place._replace(name=stored.name)
            else:
                refusals.append(
                    f"The site {stored.name} is stored at {describe_point(*stored.point)}, in another cell "
                    f"than {describe_point(*place.point)}. Choose another name, or first run "
                    "`tidings sites forget` on it."
                )
    return list(new.values()), refusals


def _keeps_its_series(home: Home, old: Place, new: Place) -> bool:
    """Whether each model that has forecasts for the old position uses the same series for the new one."""
    from tidings.forecast.sites import covered
    from tidings.store.files import models

    for model_id in {revision.model for revision in queries.revisions(home.database, predictand=None)}:
        with suppress(ModelError):
            model = models.with_id(home, model_id)
            before, after = ([site.position for site in covered(model, [place])] for place in (old, new))
            if before and before != after:
                return False
    return True


def _add(home: Home, connection: Connection, places: list[Place]) -> None:
    from tidings.forecast.sites import covered
    from tidings.store import rows
    from tidings.store.files import forecast_files, models, outcomes

    revisions = sorted(queries.revisions(home.database, predictand=None), key=lambda revision: revision.model)
    known = set(connection.scalars(select(schema.sites.c.name)))
    table = schema.forecasts.c
    named = table.site.in_([place.name for place in places if place.name in known])
    have = set(
        connection.execute(select(table.site, table.predictand, table.sst_month, table.revision).where(named))
    )
    for place in places:
        lat, lon = place.point or (None, None)
        change = (
            update(schema.sites).where(schema.sites.c.name == place.name)
            if place.name in known
            else insert(schema.sites)
        )
        connection.execute(change.values(name=place.name, lat=lat, lon=lon, country=place.country))
    for model_id, group in groupby(revisions, lambda revision: revision.model):
        try:
            model = models.with_id(home, model_id)
            own = list(group)
        except ModelError as error:
            log.warning("New sites get no rows from the model %s. %s", model_id, error)
            continue
        sites = covered(model, places)
        for revision in progress(own, "Filling in the past of new sites", len(own)):
            if lacking := [
                site
                for site in sites
                if (site.name, revision.predictand, str(revision.month), revision.number) not in have
            ]:
                try:
                    contents = forecast_files.load(home, revision, model)
                except InputError as error:
                    log.warning("New sites get no rows for %s. %s", revision.month, error)
                    continue
                rows.add(connection, rows.at_sites(model, revision, contents, lacking))
        for months in model.centres:
            outcomes.fill(home, connection, model, months, sites)


def _set_normals(home: Home, stored: dict[str, str]) -> None:
    """The normal temperature of each period, in °C, from the monthly normals in the settings."""
    wanted = set()
    for site in home.settings.sites:
        if site.normals and name_key(site.name) in stored:
            monthly = [UNITS[home.settings.units].to_base(normal) for normal in site.normals]
            for months, at in product(LENGTHS, range(12)):
                mean = TEMPERATURE.combine([monthly[(at + offset) % 12] for offset in offsets(months)])
                wanted.add((stored[name_key(site.name)], months, f"{at + 1:02d}", round(mean, 4)))
    if wanted != set(map(tuple, home.database.rows(select(schema.normals)))):
        with home.lock(), home.database.writing() as connection:
            connection.execute(delete(schema.normals))
            for row in wanted:
                connection.execute(insert(schema.normals).values(row))


def forget(home: Home, name: str) -> str:
    """Drop a site's rows. The forecast files stay, so naming it again brings them back."""
    name = queries.find_place(queries.places(home.database), name).name
    with home.lock(), home.database.writing() as connection:
        for table in (schema.forecasts, schema.observations, schema.normals):
            connection.execute(delete(table).where(table.c.site == name))
        connection.execute(delete(schema.sites).where(schema.sites.c.name == name))
    return name
