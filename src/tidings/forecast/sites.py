"""From the places that people name to the cells or series that a model forecasts."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tidings.concepts.predictands import TEMPERATURE
from tidings.errors import InputError
from tidings.forecast.model import Model
from tidings.geography import stations, towns
from tidings.geography.areas import Area, Kind
from tidings.geography.domains import Domain
from tidings.geography.places import DEFAULT_PLACE, Place, by_name, name_key
from tidings.geography.stations import Station

CELLS_SHOWN = 6


class Site(NamedTuple):
    """A place, the position of its series in a model, and that series as an area and in words.

    A town's forecast is for its `station`. It has no series if the model has no record around it.
    `stand_in` is the title of its area, unless the place is that area itself.
    """

    place: Place
    position: int | None
    area: Area | None
    cell: str
    stand_in: str | None = None
    station: Station | None = None

    @property
    def name(self) -> str:
        return self.place.name

    @property
    def subject(self) -> str:
        """What its forecast is for, in a sentence. An area's is never given as its town's."""
        if self.station:
            where = (
                "its towns’ stations" if self.station.members else f"the weather station {self.station.name}"
            )
            return f"{self.name}, at {where}"
        if self.area and self.area.kind in (Kind.COUNTRY, Kind.REGION):
            return self.area.in_a_sentence + (" as a whole" if self.stand_in else "")
        if self.stand_in and self.area and self.area.kind == Kind.GROUP:
            return f"the areas around the towns of {self.name}"
        return self.stand_in or self.name


def placed(domain: Domain, place: Place, known: Mapping[str, Place]) -> Place:
    """A name alone is first one of the domain's series, then a known site, and then a country or a town."""
    found = domain.find(place)
    if place.point or (found is not None and (domain.lists_its_series or domain.is_users[found])):
        return place
    return known.get(name_key(place.name)) or towns.located_if_clear(place)


@lru_cache(maxsize=4000)
def _position(domain: Domain, place: Place, model_name: str) -> int:
    """A run looks for each site several times."""
    return domain.locate(place, model_name)


def locate(model: Model, place: Place) -> Site:
    domain = model.domain
    predictand = model.card.quantity
    try:
        position = _position(domain, place, model.card.name)
    except InputError:
        # Where there is no trend to follow, a station's climate is a forecast by itself.
        may_do_without = domain.spans_the_world and not predictand.has_trend
        if may_do_without and (station := stations.of_place(place, predictand)):
            return Site(place, None, None, "no area", station=station)
        raise
    if not domain.is_country[position]:  # a series called Georgia is not the country
        place = place._replace(country=None)
    site = Site(place, position, domain.area(position), domain.describe(position, place))
    if _is_its_area(domain, position, place):
        return site
    if domain.area(position).kind == Kind.GROUP:
        return site._replace(
            stand_in="the areas around its towns", station=stations.of_place(place, predictand)
        )
    if domain.area(position).kind == Kind.SERIES:  # the model has learned from a station of its own
        return site._replace(stand_in=domain.title(position))
    town = place._replace(point=place.point or point_of(domain, position))
    return site._replace(stand_in=domain.title(position), station=stations.of_place(town, predictand))


def _is_its_area(domain: Domain, position: int, place: Place) -> bool:
    """A box is only the area around the place that it is named after, and so are the cells of a group."""
    area = domain.area(position)
    if area.kind == Kind.GROUP:
        series = (domain.position_of(name) for name in area.members)
        if any(at is not None and domain.area(at).kind == Kind.SERIES for at in series):
            return True
        members = (member for member, _ in place.members)
        return not place.members or any(not one.point or domain.find(one) is not None for one in members)
    if area.kind == Kind.BOX:
        return bool(np.isnan(domain.lat[position]))
    return not place.point or (area.kind != Kind.COUNTRY and name_key(area.name) == name_key(place.name))


def point_of(domain: Domain, position: int) -> tuple[float, float]:
    east = (float(domain.lon[position]) + 180) % 360 - 180
    return round(float(domain.lat[position]), 4), round(east, 4)


def area_of(model: Model, site: Site) -> Site | None:
    """The area whose signal a town takes, as a site of its own."""
    if site.position is None or site.area is None or site.area.kind == Kind.GROUP:
        return None
    place = model.domain.place_of(site.position)
    return Site(place, site.position, site.area, model.domain.describe(site.position, place))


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
        if site.position is not None and (site.name == model.sites[site.position] or site.place.country)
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
        own = domain.place_of(at) if domain.is_country[at] else Place(domain.names[at], point_of(domain, at))
        return known.get(name_key(own.name), own)

    places = [
        place_of(domain, int(at)) for domain in domains for at in np.flatnonzero(np.isfinite(domain.lat))
    ]
    return list(by_name(places).values()) if domains else None
