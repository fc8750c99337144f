"""The site that a trigger names, in a model."""

from contextlib import suppress

from tidings.concepts.rules import Rule
from tidings.errors import InputError
from tidings.forecast import sites
from tidings.forecast.model import Model
from tidings.forecast.sites import Site
from tidings.geography.places import Place, by_name, name_key, named_place
from tidings.store.database import queries
from tidings.store.home import Home


def known_places(home: Home) -> dict[str, Place]:
    return by_name([*queries.places(home.database), *home.places, *home.settings.group_places])


def site_of(rule: Rule, model: Model, known: dict[str, Place]) -> Site:
    """Refuses a rule that the model cannot check. `known` are the home's places."""
    for lead in rule.leads:
        model.require(rule.season, lead)
    place = known.get(name_key(rule.site)) or sites.placed(model.domain, named_place(rule.site), known)
    site = sites.locate(model, place)
    if site.position is None:
        raise InputError(f"The model {model.card.id} has no signal for {site.name}, only its usual climate.")
    if rule.degree_days and not site.station:
        raise InputError(f"{site.name} has no weather station, which degree days are for.")
    if place.country:  # it is stored under its name, whatever code or spelling was typed
        named = model.domain.place_of(site.position)
        return site._replace(place=known.get(name_key(named.name), named))
    return site


def to_store(home: Home, model: Model) -> list[Site]:
    """Those that the model can check. Stored sites are verified, which gives a trigger its outcomes."""
    known = known_places(home) if home.settings.triggers else {}
    found = []
    for rule in map(home.settings.rule_of, home.settings.triggers):
        with suppress(InputError):
            found += [site_of(rule, model, known)] if rule.predictand == model.card.quantity else []
    return found
