"""Finding a place by its name: the home's sites, countries and towns."""

from contextlib import suppress
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from tidings.errors import InputError
from tidings.geography import countries, towns
from tidings.geography.places import MAX_NAME, Place, parse_point
from tidings.geography.towns import Town
from tidings.store.database import queries
from tidings.store.home import Home
from tidings.text import search_key
from tidings.web.parameters import OpenHome
from tidings.web.rendering import page, url

router = APIRouter()
SUGGESTED = 8
LISTED = 30
# A country's name could as well mean a region of this size, as with Georgia.
LARGE_REGION_PEOPLE = 10**6
# A site stands for a town of its name that lies within this many degrees.
SAME_PLACE_DEGREES = 0.3
_CARRIED_OVER = ("month", "predictand", "period", "window", "season", "lead")
Typed = Annotated[str, Query(max_length=MAX_NAME, description="A name, or the start of one")]


class Match(NamedTuple):
    """`address` holds the parameters of the place's page."""

    name: str
    detail: str
    address: dict[str, str | int]


def _of_town(town: Town) -> Match:
    region = f"{town.region}; " if town.region and not town.needs_region else ""
    if town.stands_at:
        return Match(town.label, f"A whole region or island, taken at {town.stands_at}", {"town": town.id})
    return Match(town.label, f"{region}{town.population:,} people", {"town": town.id})


def _matches(sites: list[Place], nations: list[countries.Country], named_towns: list[Town]) -> list[Match]:
    def is_a_site(town: Town) -> bool:
        same_name = (site.point for site in sites if search_key(site.name) == search_key(town.name))
        return any(
            max(abs(point[0] - town.lat), abs(point[1] - town.lon)) < SAME_PLACE_DEGREES
            for point in same_name
            if point
        )

    listed = {site.country for site in sites}
    return [
        *(Match(site.name, "One of this service’s sites", {"site": site.name}) for site in sites),
        *(
            Match(nation.name, "The whole country", {"country": nation.code})
            for nation in nations
            if nation.code not in listed
        ),
        *(_of_town(town) for town in named_towns if not is_a_site(town)),
    ]


def suggestions(home: Home, text: str, count: int) -> list[Match]:
    key = search_key(text)
    sites = [site for site in queries.places(home.database) if key and key in search_key(site.name)]
    sites.sort(key=lambda site: not search_key(site.name).startswith(key))
    nations = countries.beginning_with(text)[:3]
    return _matches(sites[: count // 2], nations, towns.beginning_with(text, count))[:count]


def _meant(home: Home, text: str) -> list[Match]:
    """The one place that a whole name means, or the several that it could."""
    with suppress(InputError):
        return [Match(text, "", {"at": "{},{}".format(*parse_point(text))})]
    key = search_key(text)
    country = countries.named(text)
    stored = queries.places(home.database)
    if sites := [site for site in stored if site.name == text or (key and search_key(site.name) == key)]:
        return _matches(sites, [], [])
    if country:
        regions = [town for town in towns.named(text) if town.stands_at]
        return _matches([], [country], [town for town in regions if town.population >= LARGE_REGION_PEOPLE])
    clearly = list(towns.meant_by(text))
    return _matches([], [], clearly if len(clearly) == 1 else towns.named(text)[:LISTED])


def namesakes(home: Home, name: str) -> list[Match]:
    """Every site, country, region and town of a name."""
    sites = [site for site in queries.places(home.database) if search_key(site.name) == search_key(name)]
    return _matches(sites, list(filter(None, [countries.named(name)])), towns.named(name)[:LISTED])


@router.get("/api/places")
def places(home: OpenHome, q: Typed = "") -> list[dict[str, str]]:
    """Sites, countries and towns whose names begin so, each with the address of its page."""
    matches = suggestions(home, q, SUGGESTED)
    return [
        {"name": name, "detail": detail, "url": url("/place", **address)} for name, detail, address in matches
    ]


@router.get("/search", include_in_schema=False)
def search(request: Request, home: OpenHome, q: Typed = "", every: bool = False) -> Response:
    text = " ".join(q.split())
    carried = {name: request.query_params.get(name) for name in _CARRIED_OVER}
    meant = namesakes(home, text) if every else _meant(home, text)
    if len(meant) == 1:
        return RedirectResponse(url("/place", **meant[0].address, **carried), 303)
    found = meant or suggestions(home, text, LISTED) or list(map(_of_town, towns.spelt_like(text, SUGGESTED)))
    return page(request, "search", text=text, found=found, is_whole=bool(meant), carried=carried)
