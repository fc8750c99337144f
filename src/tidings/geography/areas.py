"""What a forecast is for. An area's observations are averaged first, and the mean is trained as a series."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto

import numpy as np

from tidings.geography import countries, outlines


class Kind(StrEnum):
    CELL = auto()
    BOX = auto()
    SERIES = auto()
    COUNTRY = auto()
    REGION = auto()
    GROUP = auto()


@dataclass(frozen=True)
class Area:
    """Two areas are the same if their kind and `id` are.

    A region has `rings`, which are as in `outlines.Rings`, and a `point` inside them. `members` are the
    weights of the series that it is the mean of: those of a group, or the stations in a region.
    """

    kind: Kind
    id: str
    name: str = field(compare=False)
    point: tuple[float, float] | None = field(default=None, compare=False)
    rings: Sequence[np.ndarray] = field(default=(), compare=False)
    members: Mapping[str, float] = field(default_factory=dict, compare=False)

    @classmethod
    def country(cls, code: str) -> Area:
        known = countries.by_code()[code]
        return cls(Kind.COUNTRY, code, known.name, known.point)

    @classmethod
    def region(cls, name: str, point: tuple[float, float], rings: Sequence[np.ndarray]) -> Area:
        digest = hashlib.sha256(np.concatenate(rings).tobytes())
        return cls(Kind.REGION, digest.hexdigest()[:12], name, point, rings)

    @classmethod
    def group(cls, name: str, members: Mapping[str, float]) -> Area:
        digest = hashlib.sha256(repr(sorted(members.items())).encode())
        return cls(Kind.GROUP, digest.hexdigest()[:12], name, members=members)

    def outline(self, detail: outlines.Detail = "fine") -> Sequence[np.ndarray]:
        """A country is a region whose outline is shipped."""
        return outlines.of_country(self.id, detail) if self.kind == Kind.COUNTRY else self.rings

    @property
    def in_a_sentence(self) -> str:
        return countries.by_code()[self.id].in_a_sentence if self.kind == Kind.COUNTRY else self.name
