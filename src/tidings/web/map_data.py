"""What the map in the browser draws, and what a tap on it finds."""

import json
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query, Response
from fastapi.responses import JSONResponse

from tidings.errors import InputError, NotFoundError
from tidings.forecast import sites
from tidings.geography import coasts, countries, land, outlines, surroundings, towns
from tidings.geography.areas import Area, Kind
from tidings.geography.domains import KM_A_DEGREE, Domain, Grid
from tidings.geography.places import Place, parse_point
from tidings.publish import outlooks
from tidings.publish.drawing import frames
from tidings.publish.overview import Layer, Overview
from tidings.publish.words import numerals, statements, wording
from tidings.store import registry
from tidings.store.files import models
from tidings.store.home import Home
from tidings.web.outlook_pages import home_places
from tidings.web.parameters import OpenHome, View, ViewQuery
from tidings.web.rendering import url

router = APIRouter(prefix="/map", include_in_schema=False)
TOWNS_IN_VIEW = 250
LONGEST_REACH_KM = 500
REGION_POINTS_A_DEGREE = 2000
# The largest radius of an island's dot, as a share of its cell's width.
DOT_SHARE = 0.41
_FOR_A_DAY = {"Cache-Control": "private, max-age=86400"}
Degrees = Annotated[float, Query(ge=-1e4, le=1e4)]


def _encoded(areas: Mapping[str, Area], detail: outlines.Detail, points_a_degree: int) -> bytes:
    """Each ring is a flat list of steps east and north, from 0° 0°."""

    def steps(ring: np.ndarray) -> list[int]:
        return list(np.diff((ring * points_a_degree).round().astype(int), axis=0, prepend=0).ravel().tolist())

    by_key = {
        key: {"name": area.name, "rings": list(map(steps, area.outline(detail)))}
        for key, area in areas.items()
    }
    return json.dumps({"pointsADegree": points_a_degree, "areas": by_key}, separators=(",", ":")).encode()


@cache
def _countries(detail: outlines.Detail) -> bytes:
    return _encoded(
        {code: Area.country(code) for code in countries.by_code()}, detail, outlines.POINTS_A_DEGREE
    )


@router.get("/outlines.json")
def country_outlines(detail: outlines.Detail = "coarse") -> Response:
    return Response(_countries(detail), media_type="application/json", headers=_FOR_A_DAY)


def _domain_of(home: Home, model: str) -> Domain:
    """An id stands for one model for good, so a browser may keep what follows from it."""
    if model not in {row.id for row in registry.listed(home)}:
        raise NotFoundError(f"There is no model {model!r}.")
    return models.with_id(home, model).domain


@router.get("/coasts.json")
def coastal_strips(home: OpenHome, model: str) -> Response:
    strips = coasts.of(_domain_of(home, model)).strips
    return JSONResponse({"height": land.FINE_STEP, "strips": strips.tolist()}, headers=_FOR_A_DAY)


@router.get("/regions.json")
def region_outlines(home: OpenHome, model: str) -> Response:
    areas = _domain_of(home, model).areas
    regions = {name: area for name, area in areas.items() if area.kind == Kind.REGION}
    return Response(
        _encoded(regions, "fine", REGION_POINTS_A_DEGREE), media_type="application/json", headers=_FOR_A_DAY
    )


@router.get("/towns.json")
def towns_in_view(south: Degrees, north: Degrees, west: Degrees, east: Degrees) -> Response:
    markers = [
        {"name": town.name, "lat": town.lat, "lon": town.lon, "address": {"town": town.id}}
        for town in towns.within(south, north, west, east, TOWNS_IN_VIEW)
    ]
    return JSONResponse(markers, headers=_FOR_A_DAY)


@router.get("/layer.json")
def layer(home: OpenHome, view: ViewQuery) -> Response:
    """One entry in each list for every series that is drawn. A country goes by its code."""
    issue = view.issue(home)
    domain = issue.model.domain
    overview = Overview(issue, view.horizon(issue))
    frame = frames.of_domain(domain)
    shading = overview.shading(view.layer)
    is_grid = isinstance(domain, Grid)
    nothing = np.zeros(len(domain), int)
    coast = coasts.of(domain)
    is_drawn = np.isfinite(domain.lat) & (shading.classes >= 0) & coast.is_used
    drawn = np.flatnonzero(is_drawn & ~(domain.is_country & is_grid))
    phrases, phrase_of = np.unique(overview.readouts(view.layer), return_inverse=True)
    columns = {
        "lat": domain.lat.astype(float).round(4),
        "lon": ((domain.lon.astype(float) + 180) % 360 - 180).round(4),
        "colour": shading.classes,
        "phrase": phrase_of,
        "hatched": nothing if shading.hatched is None else shading.hatched.astype(int),
        "arrow": nothing if shading.arrows is None else shading.arrows * (coast.has_dot | ~domain.is_sea),
        "island": coast.has_dot.astype(int),
        "position": np.arange(len(domain)),
    }
    areas = [domain.area(at) for at in drawn]
    own_sites = [] if domain.lists_its_series else home_places(home)
    model = issue.revision.model
    bounds = [[frame.south, frame.west], [frame.north, frame.west + frame.span]]
    return JSONResponse(
        {
            **{name: column[drawn].tolist() for name, column in columns.items()},
            "steps": domain.steps if is_grid else None,
            "kinds": [area.kind for area in areas],
            "names": [
                area.id if area.kind == Kind.COUNTRY else "" if area.kind == Kind.CELL else area.name
                for area in areas
            ],
            "regions": url("/map/regions.json", model=model) if domain.is_region.any() else None,
            "coasts": url("/map/coasts.json", model=model) if coast.strips.size else None,
            "colours": shading.colours,
            "phrases": phrases.tolist(),
            "bounds": None if frame.is_world else bounds,
            "sites": [
                {"name": name, "lat": point[0], "lon": point[1], "address": {"site": name}}
                for name, point, *_ in own_sites
                if point
            ],
        }
    )


class Tap(View):
    """`reach` is how far, in km, a finger or pointer may be off."""

    reach: Annotated[float, Query(ge=0, le=1e5)] = 0


def _dot_at(domain: Domain, point: tuple[float, float], reach: float) -> int | None:
    """The position of the cell whose dot a tap is on. A dot reaches about twice as far as a pointer."""
    distances = np.where(coasts.of(domain).has_dot, domain.distances(point), np.inf)
    radius = np.clip(2 * reach, 1, DOT_SHARE * KM_A_DEGREE * min(domain.steps))
    return int(distances.argmin()) if distances.min() <= radius and not land.is_mainland(*point) else None


def _aimed_at(home: Home, tap: Tap) -> tuple[dict[str, Any], str]:
    """The parameters of the place that a tap means, and a remark if that is not where it fell."""
    if not tap.at:
        return {"site": tap.site, "town": tap.town}, ""
    point = parse_point(tap.at)
    reach = min(tap.reach, LONGEST_REACH_KM)
    if point[0] < land.SOUTHERN_LIMIT:
        raise InputError("There is no forecast for Antarctica, where observations are too few to learn from.")
    town = surroundings.town_aimed_at(point, reach) if reach else None
    model = tap.issue(home).model
    dot = _dot_at(model.domain, point, reach)
    if town and dot in (None, *(site.position for site in sites.covered(model, [Place("", town.point)]))):
        return {"town": town.id}, ""
    if dot is not None:
        return {"site": model.sites[dot]}, "Islands and sea:"
    remark = ""
    if not outlines.country_at(*point):
        if coast := surroundings.nearest_coast(point, max(2 * reach, 100)):
            point = coast
            remark = "That is sea. The nearest land:"
        elif isinstance(model.domain, Grid) and sites.covered(model, [Place("", point)]):
            remark = "That is sea, in an area with an island or a coast:"
        else:
            raise InputError(
                "This is the open sea. The forecasts are for land, though they are made from the ocean."
            )
    return {"at": "{:.4f},{:.4f}".format(*point)}, remark


def _on_the_layer(layer: Layer, outlook: outlooks.Outlook) -> str:
    """What the map's colour shows there. For a town, that is its area's."""
    forecast, record = (outlook.of_area or outlook).headline
    if forecast.dry_season or layer == "outlook" or not outlook.on_the_map:
        return outlook.on_the_map
    area = outlook.area_title if outlook.site.stand_in else outlook.name
    if layer == "skill":
        return f"Past calls that were right, for {area}: {numerals.tally(record.every)}."
    chance = numerals.chance(forecast.confidence)
    return f"The signal for {area}: {wording.call(forecast)}, with a chance of {chance}."


@router.get("/preview.json")
def preview(home: OpenHome, tap: Annotated[Tap, Query()]) -> dict[str, Any]:
    """The forecast at a tap in a few words, or why there is none."""
    try:
        address, remark = _aimed_at(home, tap)
        view = tap.model_copy(update={"at": None} | address)
        issue, site = view.issue_at_place(home)
    except InputError as error:
        return {"lines": [error.cause]}
    (outlook,) = outlooks.of_sites(issue, [site], view.horizon(issue), with_past=False)
    forecast = outlook.headline.forecast
    units = home.settings.units
    station = f", {wording.at_station(outlook.site.station)}" if outlook.site.station else ""
    lines = [
        f"{outlook.title}, {forecast.period.short_name}{station}: {statements.of(forecast, units).in_brief}.",
        "" if forecast.dry_season else statements.expected(forecast, units),
        _on_the_layer(tap.layer, outlook),
    ]
    carried = {"month": view.month, "predictand": view.predictand, "period": view.period}
    return {
        "remark": remark,
        "title": outlook.name,
        "point": site.place.point,
        "lines": list(filter(None, lines)),
        "url": url("/place", **address, **carried, revision=view.revision if issue.revision.trial else None),
    }
