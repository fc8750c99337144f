"""What ingest hands on: checked SST on the 4° grid, and observed temperature series."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

from tidings.errors import TidingsError
from tidings.months import Month
from tidings.units import Units


@dataclass(frozen=True)
class SstMonth:
    """One checked map.

    `values` is float32 °C on the 4° grid, rounded to 0.0001, with NaN for land and gaps. `products` are
    the SST products that it comes from. `source` is for people, and holds no secret.
    """

    month: Month
    values: np.ndarray
    products: tuple[str, ...]
    source: str
    fallback: bool = False

    @property
    def digest(self) -> str:
        return hashlib.sha256(np.nan_to_num(self.values, nan=-999).astype("<f4").tobytes()).hexdigest()


@dataclass(frozen=True)
class SstRecord:
    """Checked maps for training: `values` is (month, lat, lon). `months` ascend, perhaps with gaps.

    `title` says what the data is, with no folder or host in it; `terms` gives its credit and licence.
    """

    months: np.ndarray
    values: np.ndarray
    products: tuple[str, ...]
    title: str
    terms: str

    def until(self, last: int) -> Self:
        kept = self.months <= last
        return replace(self, months=self.months[kept], values=self.values[kept])


@dataclass(frozen=True)
class Observed:
    """Monthly temperature series: `values` is (month, site) in °C, with NaN for gaps.

    `months` are consecutive. `lat` and `lon` (0 to 360) are NaN where unknown. With `gridded`, the sites
    are land cells of the 4° grid. `offset` is (12, site): what to add to a value, in each calendar month, to
    get the temperature itself; 0 for temperatures, NaN for anomalies from an unknown level. `units` are
    those of the file. `product` names the analysis, so that a model is verified against the one that it was
    trained on. `title` and `terms` are as in SstRecord.
    """

    months: np.ndarray
    values: np.ndarray
    sites: tuple[str, ...]
    lat: np.ndarray
    lon: np.ndarray
    gridded: bool
    offset: np.ndarray
    units: Units
    product: str
    title: str
    terms: str
    warnings: tuple[str, ...] = ()

    @property
    def last_month(self) -> Month:
        """The last with a value. Blank months may follow it."""
        return Month(self.months[np.isfinite(self.values).any(1)].max(initial=self.months[0]))

    def until(self, last: int) -> Self:
        kept = self.months <= last
        return replace(self, months=self.months[kept], values=self.values[kept])

    def only(self, sites: np.ndarray) -> Self:
        """The series at these positions."""
        return replace(
            self,
            values=self.values[:, sites],
            sites=tuple(self.sites[site] for site in sites),
            lat=self.lat[sites],
            lon=self.lon[sites],
            offset=self.offset[:, sites],
        )

    def seasons(self, centres: np.ndarray) -> np.ndarray:
        """Three-month means centred on these months, as (…, site); NaN unless all three are there."""
        padded = np.pad(self.values, ((2, 2), (0, 0)), constant_values=np.nan)
        means = (padded[:-2] + padded[1:-1] + padded[2:]) / 3
        first = self.months[0] if self.months.size else 0
        return means[np.clip(centres - first + 1, 0, len(means) - 1)]


class SstSource(Protocol):
    """`refusals` describes damaged input that was passed over for something usable."""

    refusals: list[str]

    def newest(self) -> Month: ...

    def for_many(self, months: Sequence[Month]) -> "SstSource":
        """The source, made ready once to be read in batches, here or by other workers."""

    def read(self, months: Sequence[Month]) -> Iterator[SstMonth | TidingsError]:
        """Each month's map, or the reason why there is none."""


def fetch_month(source: SstSource, month: Month) -> SstMonth:
    (result,) = source.read([month])
    if isinstance(result, TidingsError):
        raise result
    return result
