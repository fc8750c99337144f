"""The named sites. Every stored site has rows for every stored revision whose model covers it."""

import json
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import groupby, product
from typing import TYPE_CHECKING

from sqlalchemy import Connection, delete, insert, select, update

from tidings.concepts.periods import LENGTHS, offsets
from tidings.concepts.predictands import TEMPERATURE
from tidings.concepts.units import UNITS
from tidings.errors import InputError, ModelError
from tidings.geography.places import Place, by_name, describe_point, name_key
from tidings.progress import progress
from tidings.store.database import queries, schema
from tidings.store.home import Home
from tidings.store.standing import Revision

if TYPE_CHECKING:
    from tidings.forecast.model import Model
    from tidings.forecast.sites import Site
    from tidings.store.files.forecast_files import Contents

log = logging.getLogger(__name__)


def add(home: Home, places: Sequence[Place]) -> list[Place]:
    """Store those of the places that are new, with their past. Returns each under its stored name.

    A place that would move a stored site is an error, once the others are stored.
    """
    configured = by_name([*home.settings.places, *home.settings.group_places])
    places = [_as_configured(place, configured) for place in places]
    new, refusals = _new(home, places)
    if new:
        with home.lock(), home.database.writing() as connection:
            _add(home, connection, _new(home, places)[0])
    known = queries.places(home.database)
    stored = {name_key(place.name): place.name for place in known}
    _set_stations(home, known, configured)
    _set_normals(home, stored)
    if refusals:
        raise InputError(refusals[0])
    return [place._replace(name=stored[name_key(place.name)]) for place in places]


def _as_configured(place: Place, configured: Mapping[str, Place]) -> Place:
    """With the station, or the members, that the settings give its name. A group that has left them stays."""
    own = configured.get(name_key(place.name), place._replace(station=None))
    return place._replace(station=own.station, members=own.members)


def _station_columns(place: Place) -> dict[str, str | None]:
    return {"station": place.station, "members": json.dumps(place.members) if place.members else None}


def _set_stations(home: Home, stored: Sequence[Place], configured: Mapping[str, Place]) -> None:
    """A change holds for the forecasts to come, since those that are stored never change."""
    for place in stored:
        if (wanted := _as_configured(place, configured)) == place:
            continue
        with home.lock(), home.database.writing() as connection:
            connection.execute(update(schema.sites).filter_by(name=place.name), _station_columns(wanted))
        if wanted.station != place.station:
            log.warning(
                "The station of %s changes from its next forecast on. To make its past ones again, run "
                "`tidings sites forget` on it.",
                place.name,
            )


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
        if stored is None or (_has_position(place) and not _has_position(stored)):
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


def _has_position(place: Place) -> bool:
    return bool(place.point or place.country)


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
    from tidings.store.files import models, outcomes, station_outcomes

    revisions = sorted(queries.revisions(home.database, predictand=None), key=lambda revision: revision.model)
    known = set(connection.scalars(select(schema.sites.c.name)))
    table = schema.forecasts.c
    named = table.site.in_([place.name for place in places if place.name in known])
    stored = select(table.site, table.predictand, table.sst_month, table.revision).where(named).distinct()
    have = set(connection.execute(stored))

    def without_rows(sites: Sequence[Site], revision: Revision) -> list[Site]:
        key = revision.predictand, str(revision.month), revision.number
        return [site for site in sites if (site.name, *key) not in have]

    for place in places:
        lat, lon = place.point or (None, None)
        change = (
            update(schema.sites).where(schema.sites.c.name == place.name)
            if place.name in known
            else insert(schema.sites)
        )
        position = {"lat": lat, "lon": lon, "country": place.country}
        connection.execute(change.values(name=place.name, **position, **_station_columns(place)))
    for model_id, group in groupby(revisions, lambda revision: revision.model):
        try:
            model = models.with_id(home, model_id)
            own = list(group)
        except ModelError as error:
            log.warning("New sites get no rows from the model %s. %s", model_id, error)
            continue
        sites = covered(model, places)
        in_turn = progress(own, "Filling in the past of new sites", len(own))
        for lacking, alike in groupby(in_turn, partial(without_rows, sites)):
            rows.add(connection, model, lacking, _readable(home, model, alike))
        for months in model.centres:
            outcomes.fill(home, connection, model, months, sites)
    station_outcomes.fill(home, connection, [place.name for place in places])


def _readable(home: Home, model: Model, revisions: Iterable[Revision]) -> Iterator[tuple[Revision, Contents]]:
    from tidings.store.files import forecast_files

    for revision in revisions:
        try:
            yield revision, forecast_files.load(home, revision, model)
        except InputError as error:
            log.warning("New sites get no rows for %s. %s", revision.month, error)


def _own_normals(home: Home) -> dict[str, Sequence[float]]:
    """Monthly, in °C, by `name_key`. A group has them if any member does. The rest give their station's."""
    unit = UNITS[home.settings.units]
    normals: dict[str, Sequence[float]] = {
        name_key(site.name): list(map(unit.to_base, site.normals))
        for site in home.settings.sites
        if site.normals
    }
    for group in home.settings.group_places if normals else ():
        from tidings.geography import stations

        members = [
            (normals.get(name_key(one.name)), stations.of_place(one, TEMPERATURE), weight)
            for one, weight in group.members
        ]
        known = [(own or station.normal, weight) for own, station, weight in members if station]
        if len(known) == len(members) and any(own for own, _, _ in members):
            whole = sum(weight for _, weight in known)
            normals[name_key(group.name)] = [
                float(sum(monthly[at] * weight for monthly, weight in known) / whole) for at in range(12)
            ]
    return normals


def _set_normals(home: Home, stored: dict[str, str]) -> None:
    """The normal temperature of each period, from the monthly normals in the settings."""
    wanted = set()
    for key, monthly in _own_normals(home).items():
        for months, at in product(LENGTHS, range(12)) if key in stored else ():
            mean = TEMPERATURE.combine([monthly[(at + offset) % 12] for offset in offsets(months)])
            wanted.add((stored[key], months, f"{at + 1:02d}", round(mean, 4)))
    if wanted != set(map(tuple, home.database.rows(select(schema.normals)))):
        with home.lock(), home.database.writing() as connection:
            connection.execute(delete(schema.normals))
            for row in wanted:
                connection.execute(insert(schema.normals).values(row))


def forget(home: Home, name: str) -> str:
    """Drop a site's rows. The forecast files stay, so naming it again brings them back."""
    name = queries.find_place(queries.places(home.database), name).name
    with home.lock(), home.database.writing() as connection:
        for table in (
            schema.forecast_values,
            schema.forecast_labels,
            schema.observations,
            schema.station_observations,
            schema.normals,
        ):
            connection.execute(delete(table).where(table.c.site == name))
        connection.execute(delete(schema.sites).where(schema.sites.c.name == name))
    return name
