"""Why a forecast is held, withdrawn, or lacks flags or guidance: a code with its values. Light to import.

Decisions are made on the code. `str` puts a message into words, for a reader.
"""

import json
from collections.abc import Callable
from enum import StrEnum, auto
from typing import NamedTuple


class Code(StrEnum):
    FOREIGN_PRODUCT = auto()
    OUTSIDE_TRAINING = auto()
    OCEAN_STEP = auto()
    REGIONAL_STEP = auto()
    UNLIKE_ANOMALIES = auto()
    RESIZED_ANOMALIES = auto()
    MAP_WAS_WITHDRAWN = auto()
    AWAITS_APPROVAL = auto()
    GUIDANCE_ABSENT = auto()
    GUIDANCE_REGRIDDED = auto()
    GUIDANCE_INCOMPLETE = auto()
    GUIDANCE_OUT_OF_RANGE = auto()
    # The operator's own words, or those that an earlier release stored.
    QUOTED = auto()


class Message(NamedTuple):
    code: Code
    values: tuple[tuple[str, str | float | None], ...] = ()

    @classmethod
    def of(cls, code: Code, **values: str | float | None) -> Message:
        return cls(code, tuple(values.items()))

    @classmethod
    def from_json(cls, stored: str) -> Message:
        values = json.loads(stored)
        return cls.of(Code(values.pop("code")), **values)

    def as_json(self) -> str:
        return json.dumps({"code": self.code, **dict(self.values)}, ensure_ascii=False)

    def __str__(self) -> str:
        return _WORDS[self.code](**dict(self.values))


def _than(kelvins: float, earlier: str | None) -> str:
    return f"{abs(kelvins):.2f} K {'warmer' if kelvins > 0 else 'colder'} than in {_map_of(earlier)}"


def _map_of(earlier: str | None) -> str:
    return f"the map of {earlier}" if earlier else "the map that it revises"


_WORDS: dict[Code, Callable[..., str]] = {
    Code.FOREIGN_PRODUCT: lambda product: (
        f"its ocean data is {product}, another record of sea temperatures, which this model was not trained "
        "on"
    ),
    Code.AWAITS_APPROVAL: lambda: "it is awaiting approval",
    Code.OUTSIDE_TRAINING: lambda: "the ocean is far outside the range that this model was trained on",
    Code.OCEAN_STEP: lambda kelvins, earlier: (
        f"its ocean is {_than(kelvins, earlier)}, and the whole ocean never changes so fast"
    ),
    Code.REGIONAL_STEP: lambda region, kelvins, earlier: (
        f"{region} is {_than(kelvins, earlier)}, and no sea changes so fast"
    ),
    Code.UNLIKE_ANOMALIES: lambda correlation, earlier: (
        f"its SST anomalies do not resemble those in {_map_of(earlier)} (a correlation of {correlation:.2f})"
    ),
    Code.RESIZED_ANOMALIES: lambda factor, earlier: (
        f"its SST anomalies are {factor:.1f} times the size of those in {_map_of(earlier)}"
    ),
    Code.MAP_WAS_WITHDRAWN: lambda predictand, revision: (
        f"its SST map is that of {predictand} revision {revision}, which was withdrawn"
    ),
    Code.GUIDANCE_ABSENT: lambda start: f"its forecast from the start of {start} was not at hand",
    Code.GUIDANCE_REGRIDDED: lambda now, before: f"its grid has changed from {before} to {now}",
    Code.GUIDANCE_INCOMPLETE: lambda: "its map has gaps, or is the same everywhere",
    Code.GUIDANCE_OUT_OF_RANGE: lambda sds: (
        f"its values lie {sds:.0f} standard deviations from its own past, and may be in other units"
    ),
    Code.QUOTED: lambda text: text,
}
