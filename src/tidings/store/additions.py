"""The seasons, regions, groups and guidance that a model is to have. Light to import."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tidings import files
from tidings.concepts.periods import SEASON, Window
from tidings.concepts.predictands import PREDICTANDS, Predictand, stored_as
from tidings.errors import TidingsError
from tidings.forecast.card import Card, how_to_add, read_card
from tidings.settings import Group
from tidings.store import registry
from tidings.store.home import Home

if TYPE_CHECKING:
    from tidings.geography.areas import Area


@dataclass(frozen=True)
class Additions:
    """`regions` is their file. With `only_regions`, they take the place of the record's own series."""

    seasons: Sequence[Window] = ()
    groups: Sequence[Group] = ()
    regions: Path | None = None
    name_field: str = "name"
    only_regions: bool = False
    has_guidance: bool = False

    @classmethod
    def of_settings(cls, home: Home, predictand: Predictand) -> Additions:
        """A trigger adds its season, unless that is among the running ones."""
        settings = home.settings
        regions = home.path / Path(settings.regions).expanduser() if settings.regions else None
        of_triggers = (
            one.season
            for one in settings.triggers
            if stored_as(one.predictand) == predictand and one.season.months != SEASON.months
        )
        seasons = list(dict.fromkeys([*settings.seasons, *of_triggers]))
        return cls(
            seasons,
            settings.groups,
            regions,
            settings.name_field,
            has_guidance=bool(settings.guidance_of(predictand)),
        )

    def read_regions(self) -> list[Area]:
        if not self.regions:
            return []
        from tidings.geography.region_files import read_regions

        return read_regions(self.regions, self.name_field)

    @property
    def titles(self) -> dict[str, str]:
        """Each one in words, by the key under which a card lists it as `asked`. A change gives a new key."""
        titles = {season.key: season.name for season in self.seasons}
        for group in self.groups:
            titles[_key("group", group.name, sorted(group.weights.items()))] = f"the group {group.name}"
        if self.regions:
            key = _key("regions", files.checksum(self.regions), self.name_field.casefold())
            titles[key] = f"the regions of {self.regions.name}"
        return titles | ({"guidance": "the guidance"} if self.has_guidance else {})

    def lacking_in(self, card: Card) -> list[str]:
        had = {*card.asked, *(season.key for season in self.seasons if card.has(season))}
        had |= {"guidance"} if card.guidance else set()
        return [title for key, title in self.titles.items() if key not in had]


def _key(kind: str, *parts: object) -> str:
    return f"{kind}-{hashlib.sha256(repr(parts).encode()).hexdigest()[:8]}"


def advice(home: Home, only: Predictand | None = None) -> Iterator[str]:
    """For each model in service that lacks something from the settings, what it is and how to add it."""
    asked = {one: Additions.of_settings(home, one) for one in ([only] if only else PREDICTANDS.values())}
    in_service = registry.predictands_in_service(home) if any(one.titles for one in asked.values()) else []
    for predictand, wanted in ((one, asked[one]) for one in in_service if one in asked):
        with suppress(TidingsError):  # a damaged model is reported where it is used
            card = read_card(registry.in_service(home, predictand, checked=False))
            if lacking := wanted.lacking_in(card):
                what = " and ".join(lacking)
                yield f"The model {card.id} lacks {what}, which tidings.toml names. {how_to_add(card)}"
