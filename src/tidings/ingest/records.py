"""What ingest hands on: checked SST on the 4° grid, and observed series."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol, Self

import numpy as np
import xarray as xr

from tidings.concepts.messages import Message
from tidings.concepts.months import Month
from tidings.concepts.periods import offsets
from tidings.concepts.predictands import Predictand
from tidings.concepts.units import Unit
from tidings.errors import TidingsError
from tidings.geography.domains import Domain


@dataclass(frozen=True)
class SstMonth:
    """One checked map.

    `values` is float32 °C on the 4° grid, rounded to 0.0001, with NaN for land and gaps. `products` are
    the SST products that it comes from. `source` is for people, and holds no secret. `objection` says
    why it cannot follow from the maps before it, once it has been compared with them.
    """

    month: Month
    values: np.ndarray
    products: tuple[str, ...]
    source: str
    fallback: bool = False
    objection: Message | None = None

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

    def without(self, months: Iterable[int]) -> Self:
        kept = ~np.isin(self.months, list(months))
        return self if kept.all() else replace(self, months=self.months[kept], values=self.values[kept])


class Finding(NamedTuple):
    """Something that looks wrong.

    One that `is_left_out` is a gap in the series; with no month, the whole series.
    """

    site: str
    month: Month | None
    text: str
    is_left_out: bool

    def __str__(self) -> str:
        where = self.site if self.month is None else f"{self.site}, {self.month}"
        return f"{where}: {self.text}{' It is left out.' if self.is_left_out else ''}"


@dataclass(frozen=True)
class Observed:
    """Monthly series of a predictand: `values` is (month, site) in the predictand's units, with NaN for gaps.

    `months` are consecutive. `offset` is (12, site): what to add to a value, in each calendar month, to get
    the quantity itself; 0 for absolute values, NaN for anomalies from an unknown level. `unit` is that of
    the file. `product` names the analysis, so that a model is verified against the one that it was trained
    on. `title` and `terms` are as in SstRecord. A record `is_stand_in` if it is a poorer copy of its product.
    `findings` are what looked wrong in the file, and `remarks` what was passed over or is in doubt.

    A record of seasons has `period_months` over 1. Each season's mean month then stands at its centre.
    `left_out` says why any region or group that was asked for is absent.
    """

    predictand: Predictand
    months: np.ndarray
    values: np.ndarray
    domain: Domain
    offset: np.ndarray
    unit: Unit
    product: str
    title: str
    terms: str
    is_stand_in: bool = False
    layout: str = ""
    findings: tuple[Finding, ...] = ()
    remarks: tuple[str, ...] = ()
    period_months: int = 1
    left_out: Mapping[str, str] = field(default_factory=dict)
    smaller_than_a_cell: tuple[str, ...] = ()

    @property
    def sites(self) -> tuple[str, ...]:
        return self.domain.names

    @property
    def first_month(self) -> Month:
        centre = self.months[np.isfinite(self.values).any(1)].min(initial=self.months[-1])
        return Month(centre + offsets(self.period_months)[0])

    @property
    def last_month(self) -> Month:
        """The last with a value. Blank months may follow it."""
        centre = self.months[np.isfinite(self.values).any(1)].max(initial=self.months[0])
        return Month(centre + offsets(self.period_months)[-1])

    def until(self, last: int) -> Self:
        """What had ended by this month."""
        kept = slice(np.searchsorted(self.months, last - offsets(self.period_months)[-1], "right"))
        return replace(self, months=self.months[kept], values=self.values[kept])

    def without(self, months: Iterable[int]) -> Self:
        """With gaps in place of these months."""
        is_gap = np.isin(self.months, list(months))
        return replace(self, values=np.where(is_gap[:, None], np.nan, self.values))

    def only(self, sites: np.ndarray) -> Self:
        """The series at these positions."""
        if np.array_equal(sites, np.arange(len(self.sites))):
            return self
        return replace(
            self, values=self.values[:, sites], domain=self.domain.only(sites), offset=self.offset[:, sites]
        )

    def on(self, domain: Domain) -> Self:
        """The series of another domain, matched by name. One that is not here is all gaps."""
        if domain is self.domain:
            return self
        found = [self.domain.position_of(name) for name in domain.names]
        positions = np.array([at or 0 for at in found])
        is_here = np.array([at is not None for at in found])
        values, offset = (
            np.where(is_here, table[:, positions], np.nan) for table in (self.values, self.offset)
        )
        return replace(self, values=values, domain=domain, offset=offset)

    def at(self, months: np.ndarray) -> np.ndarray:
        """The values of any months, as (…, site)."""
        if not self.months.size:
            return np.full((*np.shape(months), len(self.sites)), np.nan)
        rows = np.asarray(months - self.months[0])
        values = self.values.take(rows, 0, mode="clip")
        values[(rows < 0) | (rows >= self.months.size)] = np.nan
        return values

    def periods(self, months: int, centres: xr.DataArray) -> xr.DataArray:
        """The periods of this length, transformed as the network sees them; NaN if a month is missing.

        A record of seasons has no periods of any other length.
        """
        if self.period_months == 1:
            parts = [self.at(centres.values + offset) for offset in offsets(months)]
        else:
            parts = [self.at(centres.values) * (1 if months == self.period_months else np.nan)] * months
        combined = self.predictand.combine(parts)
        return xr.DataArray(self.predictand.transform(combined), centres.coords, (*centres.dims, "site"))


class SstSource(Protocol):
    """`refusals` describes damaged input that was passed over for something usable."""

    refusals: list[str]

    def newest(self) -> Month: ...

    def for_many(self, months: Sequence[Month]) -> SstSource:
        """The source, made ready once to be read in batches, here or by other workers."""

    def read(self, months: Sequence[Month]) -> Iterator[SstMonth | TidingsError]:
        """Each month's map, or the reason why there is none."""

    def at_hand(self, months: Sequence[Month]) -> list[SstMonth]:
        """The sound maps of those months that can be had with no search for another route."""


def fetch_month(source: SstSource, month: Month) -> SstMonth:
    (result,) = source.read([month])
    if isinstance(result, TidingsError):
        raise result
    return result
