"""What the successor of a model is trained on: the same series and periods, and the settings' additions."""

from dataclasses import replace

import numpy as np

from tidings.concepts.months import Month
from tidings.forecast.model import Model
from tidings.geography.areas import Kind
from tidings.geography.domains import Stations
from tidings.ingest.readings import Request
from tidings.ingest.records import Observed
from tidings.recipes import RECIPES
from tidings.service import training_records
from tidings.service.guidance_source import with_guidance
from tidings.service.observations import awaits_replacement, has_source
from tidings.service.sources import ObservedSource
from tidings.store.additions import Additions
from tidings.store.database import rejected_months
from tidings.training.plans import Plan


def has_observations(current: Model, source: ObservedSource) -> bool:
    """A starter is replaced if its observations are named, or if the home fetches from providers already."""
    own = source.home.settings.sources
    is_at_hand = bool(source.address(current.card.quantity) or not (own.sst and own.observed))
    return (awaits_replacement(current.card) and is_at_hand) or has_source(current, source)


def observations(
    current: Model, source: ObservedSource, additions: Additions, *, is_stand_in: bool
) -> Observed:
    """The regions are those of the settings. If there are none, a model of regions alone keeps its own."""
    card = current.card
    domain = current.domain
    only_regions = bool(domain.is_users.all())
    own_regions = [area for area in domain.areas.values() if area.kind == Kind.REGION and only_regions]
    keeps_sites = isinstance(domain, Stations) and not (is_stand_in or only_regions)
    request = Request(
        Month.parse(card.trained_from),
        card.quantity,
        domain=replace(domain.only(np.flatnonzero(~domain.is_users)), land_only=True)
        if keeps_sites
        else None,
        with_countries=True,
        regions=additions.read_regions() or own_regions,
        only_regions=only_regions,
        seasons=[window for window in current.windows if window.is_named],
    )
    observed = training_records.read(source, request, groups=additions.groups)
    observed = observed.without(
        one.month
        for one in rejected_months.listed(source.home.database)
        if (one.predictand, one.product) == (card.predictand, observed.product)
    )
    return observed if observed.terms or is_stand_in else replace(observed, terms=card.observed.terms)


def plan(current: Model, observed: Observed, additions: Additions, source: ObservedSource) -> Plan:
    """It keeps the model's windows and leads. A model of format 1 has only seasons, and gains the months."""
    card = current.card
    recipe = RECIPES[current.card.recipe]
    leads = training_records.leads(observed, recipe, list(current.windows), (), additions)
    leads |= {window: list(own) for window, own in current.windows.items() if window in leads}
    normal = card.normal_years if card.normal_is_chosen else None
    return with_guidance(Plan(recipe, leads, normal, asked=tuple(additions.titles)), source, observed)
