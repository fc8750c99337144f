"""The readers' contract: what is asked of a file, and what it holds before any conversion."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from tidings.concepts.months import Month
from tidings.concepts.periods import Window
from tidings.concepts.predictands import PREDICTANDS, TEMPERATURE, Predictand
from tidings.concepts.units import Unit
from tidings.errors import InputError
from tidings.geography.areas import Area
from tidings.geography.domains import Domain
from tidings.ingest import titles
from tidings.ingest.declarations import Layout
from tidings.ingest.titles import OTHER, Title

MOST_LISTED = 12
OWN_SERIES = "own series"
BERKELEY_TERMS = "Berkeley Earth (Rohde and Hausfather 2020), CC BY-NC 4.0."


class WrongQuantityError(InputError):
    """The file holds something other than the predictand."""


@dataclass(frozen=True)
class Readings:
    """`table` has a column for each site, in the file's `unit`, by day or by the first day of each month.

    `description` is the file's own words about its values. `normals` (12, site) turns anomalies into
    temperatures. `domain` is given by a grid; other sites may have `positions`. `remarks` says why any
    sheet or column was not read.

    A season of `period_months` is dated by its centre. That length is None if the file has only time stamps.
    `longer_period` is any words of the file, such as '3-month', which say that its values are not months'.
    """

    table: pd.DataFrame
    layout: str
    unit: Unit | None
    description: str = ""
    positions: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    domain: Domain | None = None
    normals: np.ndarray | None = None
    product: str = OWN_SERIES
    title: str = ""
    terms: str = ""
    is_stand_in: bool = False
    remarks: tuple[str, ...] = ()
    period_months: int | None = 1
    longer_period: str = ""
    smaller_than_a_cell: tuple[str, ...] = ()


def first_days(months: Sequence[int] | np.ndarray) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(
        (np.asarray(months, int) - Month.of(1970, 1)).astype("datetime64[M]").astype("datetime64[s]")
    )


@dataclass(frozen=True)
class Request:
    """`unit`, `variable` and `layout` are what the user said.

    A grid is averaged over `domain`, if one is given. Otherwise it gives its cells, and `with_countries` the
    countries that it covers. `product` is what the file's address shows it to be, and `gauge_counts` a file
    with the number of gauges behind each of its cells.

    The `regions` are added to the series, or with `only_regions` take their place. `seasons` are those that
    are wanted, which say what the yearly steps of a file are if the file itself does not.
    """

    first: Month
    predictand: Predictand = TEMPERATURE
    unit: Unit | None = None
    variable: str | None = None
    domain: Domain | None = None
    with_countries: bool = False
    product: str | None = None
    gauge_counts: Path | None = None
    regions: Sequence[Area] = ()
    only_regions: bool = False
    seasons: Sequence[Window] = ()
    layout: Layout = field(default_factory=Layout)

    def choose(self, offered: Sequence[Title], name: str, *, one: bool) -> list[Title]:
        """The columns or variables that hold the predictand.

        With `one`, each is a different quantity, so only one can be chosen. Otherwise each may be a site.
        """
        if self.variable:
            return [self._called(self.variable, offered, name)]
        offered = offered if one else _as_sites(offered)
        matching = [title for title in offered if title.quantity == self.predictand.name]
        unnamed = [
            title
            for title in offered
            if not title.quantity and (title.unit is None or title.unit.base == self.predictand.units)
        ]
        others = [title for title in offered if title.quantity not in (None, OTHER, self.predictand.name)]
        if matching:
            chosen = [
                title
                for title in offered
                if title in matching or (title in unnamed and matching[0].site and not one)
            ]
        else:
            plain = [title for title in unnamed if not title.site]
            chosen = plain or ([] if any(not title.site for title in others) else unnamed)
        if not chosen:
            raise self._lacking(offered, name)
        chosen = _in_one_unit_each([one for one in chosen if not titles.longer_period([one.text])] or chosen)
        if len(chosen) > 1 and (one or not all(title.site for title in chosen)):
            raise InputError(
                f"{name} holds {_listed(chosen)}. Say which is the {self.predictand.name}, with --variable."
            )
        return chosen

    def _called(self, variable: str, offered: Sequence[Title], name: str) -> Title:
        """The one that --variable names: by its whole title, its title without the unit, or its site."""
        for title in offered:
            if titles.key(variable) in map(
                titles.key, (title.text, re.sub(r"[(\[].*", "", title.text), title.site)
            ):
                said = PREDICTANDS.get(str(title.quantity), self.predictand)
                if said.units != self.predictand.units:
                    raise WrongQuantityError(
                        f"{title.text!r} in {name} is {said.name}. Give --predictand {said.name}."
                    )
                return title
        raise InputError(f"{name} has nothing called {variable!r}. It holds {_listed(offered)}.")

    def _lacking(self, offered: Sequence[Title], name: str) -> WrongQuantityError:
        """The error for a file without the predictand, with the options that would read what it has."""
        by_name = [str(title.quantity) for title in offered if title.quantity not in (None, OTHER)]
        by_unit = [_measured_in(title.unit.base) for title in offered if title.unit]
        options = [
            f"--predictand {other}"
            for other in dict.fromkeys(by_name + by_unit)
            if other != self.predictand.name
        ]
        if any(map(self._could_be, offered)):
            options.append("--variable and one of those")
        advice = f" Give {', or '.join(options)}." if options else ""
        return WrongQuantityError(
            f"{name} has no {self.predictand.name}: it holds {_listed(offered) or 'no values'}.{advice}"
        )

    def _could_be(self, title: Title) -> bool:
        """Whether it is measured as the predictand is, for all that its title says."""
        said = PREDICTANDS.get(str(title.quantity), self.predictand).units
        return said == self.predictand.units == (title.unit.base if title.unit else said)

    def check_captions(self, captions: str, name: str) -> None:
        """Values with no title of their own are not used if the words above them name only another
        quantity.
        """
        said = titles.quantities_in(captions)
        # A table of daily maxima or minima is often just called 'temperature'.
        suitable = {self.predictand.name, _measured_in(self.predictand.units)}
        if said and not said & suitable:
            raise WrongQuantityError(f"{name} says that it holds {min(said)}. Give --predictand {min(said)}.")

    def not_in(self, unit: Unit, name: str) -> str:
        other = _measured_in(unit.base)
        return f"{name} is in {unit.name}, so it is not {self.predictand.name}. Give --predictand {other}."


def _in_one_unit_each(chosen: Sequence[Title]) -> list[Title]:
    """A site's quantity that is given again in other units counts once."""
    first = dict[tuple[str | None, str], Unit | None]()
    for title in chosen:
        if title.unit:
            first.setdefault((title.quantity, title.site), title.unit)
    return [title for title in chosen if title.unit in (None, first.get((title.quantity, title.site)))]


def _as_sites(offered: Sequence[Title]) -> list[Title]:
    """The titles of a table whose columns may be sites.

    Beside two sites or more, a column of their total or mean is left out. Beside any site, a code such as TX
    or PR is one more. Several such codes are quantities, unless most of the sites are codes too.
    """
    sites = [title for title in offered if title.site and not title.quantity]
    codes = [title for title in offered if title.quantity not in (None, OTHER) and len(title.text) < 3]
    are_mostly_codes = 2 * sum(len(title.text) < 3 for title in sites) > len(sites)
    if not (sites and (len(codes) == 1 or are_mostly_codes)):
        codes = []
    return [
        Title(title.text, None, title.text, title.unit) if title in codes else title
        for title in offered
        if not (len(sites) > 1 and titles.is_summary(title))
    ]


def _listed(offered: Sequence[Title]) -> str:
    return ", ".join(title.text for title in offered[:MOST_LISTED])


def _measured_in(base_unit: str) -> str:
    """The first predictand that has this unit."""
    return next(one.name for one in PREDICTANDS.values() if one.units == base_unit)
