"""The observations to train on, and the plan that they allow."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tidings.concepts.periods import SEASON, Window
from tidings.errors import InputError
from tidings.geography import towns
from tidings.geography.areas import Area, Kind
from tidings.geography.domains import Domain, Stations
from tidings.geography.places import Place, by_name, name_key, named_place
from tidings.ingest.observed import averaging
from tidings.ingest.observed.checks import MOST_WARNINGS
from tidings.ingest.readings import Request
from tidings.ingest.records import Observed
from tidings.recipes import Recipe
from tidings.service.sources import ObservedSource
from tidings.settings import Group
from tidings.store.additions import Additions
from tidings.training import coverage

log = logging.getLogger(__name__)


def read(
    source: ObservedSource,
    request: Request,
    places: Sequence[Place] = (),
    default_place: Place | None = None,
    groups: Sequence[Group] = (),
) -> Observed:
    """All the series, or those of `places`; and then the groups.

    A place is found in a table by its name. On a grid it is the 4° box around it, or its whole country, and
    `default_place` stands in if there are none. A group that is named stands for its members too.
    """
    sites = source.home.places
    named = by_name(places)
    if chosen := [group for group in groups if name_key(group.name) in named]:
        observed = _with_groups(source.read(request), chosen, sites)
        observed = _at_groups(observed, [place for place in places if place.name not in observed.left_out])
    else:
        wanted = map(towns.located_if_clear, places or filter(None, [default_place]))
        placed = [place for place in wanted if place.point or place.country]
        if placed and not request.only_regions:
            request = replace(request, domain=Stations.at(placed, are_boxes=True, land_only=True))
        observed = source.read(request)
        observed = _with_groups(_at_places(observed, places) if places else observed, groups, sites)
    for name, reason in list(observed.left_out.items())[:MOST_WARNINGS]:
        log.warning("Left out %s. Its record is %s.", name, reason)
    if small := observed.smaller_than_a_cell:
        log.warning(
            "Regions that are smaller than a cell take its values: %d, such as %s.", len(small), small[0]
        )
    return observed


def _at_places(observed: Observed, places: Sequence[Place]) -> Observed:
    positions = [observed.domain.find(place) for place in places]
    for place, position in zip(places, positions, strict=True):
        if position is None:
            raise InputError(
                f"{observed.title} has no series called {place.name!r}; it has "
                f"{', '.join(observed.sites[:5])} "
                f"and so on. For a place on a grid, give its position: --site '{place.name}=LAT,LON'."
            )
    chosen = observed.only(np.array(positions))
    domain = chosen.domain
    if not isinstance(domain, Stations) or domain.are_boxes:
        return chosen
    known = zip(places, domain.lat, domain.lon, strict=True)
    lat, lon = np.array([place.point or (lat, lon) for place, lat, lon in known]).T
    return replace(chosen, domain=replace(domain, lat=lat, lon=lon % 360))


def _at_groups(observed: Observed, places: Sequence[Place]) -> Observed:
    domain = observed.domain
    if not places:
        name, reason = next(iter(observed.left_out.items()))
        raise InputError(f"The record of {name} is {reason}.")
    positions = {domain.locate(towns.located_if_clear(place), "in training") for place in places}
    members = {
        member for at in positions if domain.area(at).kind == Kind.GROUP for member in domain.area(at).members
    }
    return observed.only(np.array(sorted(positions | {domain.names.index(member) for member in members})))


def _with_groups(observed: Observed, groups: Sequence[Group], sites: Sequence[Place]) -> Observed:
    """A group with a member that the record lacks is left out, since it may be for another predictand."""
    areas = []
    left_out = dict(observed.left_out)
    for group in groups:
        if observed.domain.position_of(group.name) is not None:
            raise InputError(
                f"The group {group.name} has the name of a series, a region or a country. Rename it."
            )
        try:
            areas.append(Area.group(group.name, _members(observed.domain, group, sites)))
        except InputError as error:
            left_out[group.name] = f"incomplete. {error.cause.rstrip('.')}"
    return replace(averaging.with_means(observed, areas), left_out=left_out)


def _members(domain: Domain, group: Group, sites: Sequence[Place]) -> dict[str, float]:
    """The weights of its series. Two towns in one cell add theirs."""
    weights = defaultdict[str, float](float)
    known = by_name(sites)
    for name, weight in group.weights.items():
        position = domain.position_of(name)
        if position is None:
            place = known.get(name_key(name)) or towns.located(named_place(name))
            position = domain.locate(place, "in training")
        weights[domain.names[position]] += weight / sum(group.weights.values())
    return dict(weights)


def leads(
    observed: Observed,
    recipe: Recipe,
    windows: Sequence[Window],
    asked: Sequence[int],
    additions: Additions,
) -> dict[Window, list[int]]:
    """What a model is to forecast: the `windows` at the leads asked for, and what else the record allows."""
    chosen = coverage.chosen_windows(observed, windows or [SEASON])
    others = {season: recipe.leads(season) for season in additions.seasons if season not in chosen}
    by_window = {}
    for window, own in (recipe.periods(chosen, asked) | others).items():
        if window in chosen or coverage.holds(observed, window):
            by_window[window] = own
        elif window.is_named:
            log.warning("Left out %s, which %s does not hold.", window.name, observed.title)
    return by_window
