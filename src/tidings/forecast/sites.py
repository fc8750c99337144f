"""From the places that people name to the cells or series that a model forecasts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tidings.concepts.predictands import TEMPERATURE
from tidings.errors import InputError
from tidings.forecast.model import Model
from tidings.geography.areas import Area
from tidings.geography.domains import Domain
from tidings.geography.places import DEFAULT_PLACE, Place, by_name, name_key

CELLS_SHOWN = 6


class Site(NamedTuple):
    """A place, the position of its series in a model, and that series as an area and in words."""

    place: Place
    position: int
    area: Area
    cell: str

    @property
    def name(self) -> str:
        return self.place.name


def locate(model: Model, place: Place) -> Site:
    position = model.domain.locate(place, model.card.name)
    if not model.domain.is_country[position]:  # a series called Georgia is not the country
        place = place._replace(country=None)
    return Site(place, position, model.domain.area(position), model.domain.describe(position, place))


def covered(model: Model, places: Sequence[Place]) -> list[Site]:
    """Those of the places that the model has a forecast for."""
    sites = []
    for place in places:
        try:
            sites.append(locate(model, place))
        except InputError:
            continue
    return sites


def with_users_areas(model: Model, sites: Sequence[Site]) -> list[Site]:
    """The sites, and then the model's regions and groups."""
    by_key = {name_key(site.name): site for site in sites}
    for position in np.flatnonzero(model.domain.is_users).tolist():
        place = model.domain.place_of(position)
        if name_key(place.name) not in by_key:
            by_key[name_key(place.name)] = locate(model, place)
        elif by_key[name_key(place.name)].position != position:
            raise InputError(
                f"The site {place.name} has the name of a region that lies elsewhere. Rename it."
            )
    return list(by_key.values())


def choose(model: Model, named: Sequence[Place], configured: Sequence[Place]) -> list[Site]:
    """A bulletin's sites: those named for the run; else the configured ones, after a model's own series."""
    if named:
        return [locate(model, place) for place in named]
    domain = model.domain
    if configured and not domain.lists_its_series:
        # The main model must serve every configured site. That of another predictand serves those that it
        # can.
        found = covered(model, configured) if model.card.quantity != TEMPERATURE else []
        return with_users_areas(model, found or [locate(model, place) for place in configured])
    if domain.is_users.any() and not domain.lists_its_series:
        return with_users_areas(model, [])
    if not domain.lists_its_series:
        spread_out = range(0, len(domain), -(-len(domain) // CELLS_SHOWN))
        return covered(model, [DEFAULT_PLACE]) or [locate(model, domain.place_of(at)) for at in spread_out]
    known = {
        site.position: site
        for site in covered(model, [DEFAULT_PLACE, *configured])
        if site.name == model.sites[site.position] or site.place.country
    }
    own = [known.get(at) or locate(model, domain.place_of(at)) for at in range(len(domain))]
    names = {name_key(site.name) for site in own}
    return own + [site for site in covered(model, configured) if name_key(site.name) not in names]


def stations_of(models: Sequence[Model], stored: Sequence[Place]) -> list[Place] | None:
    """Where the series lie of those models that list theirs. None if no model does.

    A name that already stands for a place keeps it.
    """
    domains = [model.domain for model in models if model.domain.lists_its_series]
    known = by_name(place for place in (DEFAULT_PLACE, *stored) if place.point or place.country)

    def place_of(domain: Domain, at: int) -> Place:
        point = round(float(domain.lat[at]), 4), round((float(domain.lon[at]) + 180) % 360 - 180, 4)
        own = domain.place_of(at) if domain.is_country[at] else Place(domain.names[at], point)
        return known.get(name_key(own.name), own)

    places = [
        place_of(domain, int(at)) for domain in domains for at in np.flatnonzero(np.isfinite(domain.lat))
    ]
    return list(by_name(places).values()) if domains else None
