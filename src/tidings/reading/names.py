"""From the names of places and models that people type to what is stored. Light to import."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from tidings.concepts.periods import SEASON
from tidings.concepts.predictands import DEGREE_DAYS, PREDICTANDS, TEMPERATURE
from tidings.errors import InputError, NotFoundError
from tidings.forecast.card import SHIPPED, how_to_add, model_folder, read_card
from tidings.geography import countries, towns
from tidings.geography.places import Place, cell_position, named_place
from tidings.store import named_sites, registry
from tidings.store.database import queries
from tidings.store.home import Home


def add_configured_sites(home: Home) -> None:
    """A site that was just added to the settings has its past at once, not from the next run."""
    if home.settings.sites and queries.month_span(home.database):
        named_sites.add(home, home.places)


def resolved(home: Home, where: queries.Filter, *, folders: bool = True) -> queries.Filter:
    """The filter with its sites and model as they are stored. In an empty home, any name matches nothing.

    A model brings its own predictand. With no window, it is the running seasons, if there are any.
    Degree days are the temperatures at stations.

    With `folders`, a model may be given by its folder, which is not for a visitor of the web view to do.
    """
    if where.first and where.last and where.first > where.last:
        raise InputError(f"The range from {where.first} to {where.last} runs backwards.")
    known = queries.places(home.database) if where.sites else []
    if known:
        where = replace(where, sites=[queries.find_place(known, name).name for name in where.sites])
    if where.predictand in DEGREE_DAYS:
        where = replace(where, predictand=TEMPERATURE.name, at_stations=True)
    where = _with_model(home, where, folders=folders)
    if where.at_stations and where.predictand != TEMPERATURE.name:
        raise InputError(
            f"Degree days follow from temperature, and {where.model} forecasts {where.predictand}."
        )
    stored = partial(queries.stored_window, home.database, where)
    window = where.window or stored(SEASON) or stored(None) or SEASON
    window.check_leads(where.leads)
    if window.is_named and not stored(window):
        named = registry.named(home, where.model or "")
        card = read_card(
            home.models / named[-1].id if named else registry.in_service(home, PREDICTANDS[where.predictand])
        )
        if not card.has(window):
            cause = f"The model {card.id} does not forecast {window.name}."
            raise NotFoundError(cause, how_to_add(card, f"--season {window.key}"))
    return replace(where, window=window)


def _with_model(home: Home, where: queries.Filter, *, folders: bool) -> queries.Filter:
    named = registry.named(home, where.model) if where.model else []
    named = [row for row in named if row.predictand == where.predictand] or named
    if where.model and not named:
        if where.model not in SHIPPED and not (folders and Path(where.model).is_dir()):
            raise NotFoundError(
                f"There is no model {where.model!r}.", "`tidings models list` shows those there are."
            )
        card = read_card(model_folder(where.model))
        return replace(where, model=card.id, predictand=card.predictand)
    return replace(where, predictand=named[-1].predictand) if named else where


def known_place(home: Home, name: str) -> Place:
    """A configured or stored site, or else a country, a cell such as 2S_38E, or a town."""
    known = [*home.places, *home.settings.group_places, *queries.places(home.database)]
    try:
        return queries.find_place(known, name)
    except NotFoundError:
        place = named_place(name)
        if place.country:
            return place._replace(name=countries.by_code()[place.country].name)
        if cell_position(place.name):
            return place
        if towns.meant_by(place.name) or not queries.closest_site(known, name):
            return towns.located(place)
        raise
