"""From the places that people name to the cells or series that a model forecasts."""

from collections.abc import Sequence
from typing import NamedTuple

from tidings.errors import InputError
from tidings.forecast.model import Model
from tidings.geography.places import DEFAULT_PLACE, Place
from tidings.predictands import TEMPERATURE

CELLS_SHOWN = 6


class Site(NamedTuple):
    """A place, the position of its series in a model, and that series in words."""

    place: Place
    position: int
    cell: str

    @property
    def name(self) -> str:
        return self.place.name


def locate(model: Model, place: Place) -> Site:
    position = model.domain.locate(place, model.card.name)
    return Site(place, position, model.domain.describe(position, place))


def covered(model: Model, places: Sequence[Place]) -> list[Site]:
    """Those of the places that the model has a forecast for."""
    sites = []
    for place in places:
        try:
            sites.append(locate(model, place))
        except InputError:
            continue
    return sites


def choose(model: Model, named: Sequence[Place], configured: Sequence[Place]) -> list[Site]:
    """A bulletin's sites: those named for the run; else a model's own series; else the configured ones."""
    if named:
        return [locate(model, place) for place in named]
    if configured and model.card.gridded:
        # The main model must serve every configured site. That of another predictand serves those that it
        # can.
        found = covered(model, configured) if model.card.quantity != TEMPERATURE else []
        return found or [locate(model, place) for place in configured]
    if model.card.gridded:
        spread_out = model.sites[:: -(-len(model.sites) // CELLS_SHOWN)]
        return covered(model, [DEFAULT_PLACE]) or [locate(model, Place(name)) for name in spread_out]
    known = {
        site.position: site
        for site in covered(model, [DEFAULT_PLACE, *configured])
        if site.name == model.sites[site.position]
    }
    return [known.get(position) or locate(model, Place(name)) for position, name in enumerate(model.sites)]
