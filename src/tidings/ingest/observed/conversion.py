"""From what a file holds to checked monthly series in the predictand's own units."""

import re

import numpy as np
import pandas as pd

from tidings.concepts.months import Month
from tidings.concepts.periods import LENGTHS, offsets
from tidings.concepts.predictands import Predictand
from tidings.concepts.units import UNITS, Unit
from tidings.errors import InputError
from tidings.geography.domains import Stations
from tidings.geography.places import Place, cell_position, named_place
from tidings.ingest.observed import checks
from tidings.ingest.observed.daily import dekads_as_days, is_daily, is_dekadal, to_months
from tidings.ingest.readings import Readings, Request, WrongQuantityError, first_days
from tidings.ingest.records import Finding, Observed

GAP_CODES = [
    sign * code for sign in (1, -1) for code in (99, 99.9, 99.99, 999, 999.9, 999.99, 9999, 9999.9, 99999)
]
# Anomalies stay within this many degrees of zero in every calendar month, and of each other.
LARGEST_MEAN_ANOMALY = 9.0
LARGEST_MEAN_ANOMALY_OF_A_SEASON = 4.0
SMALLEST_CODE_MM = 500.0
TRACE_MM = 0.1


def convert(found: Readings, request: Request, name: str) -> Observed:
    predictand = request.predictand
    table = found.table[found.table.index >= first_days([request.first])[0]]
    filled = table.index[table.notna().any(axis=1)]
    if filled.empty:
        raise InputError(f"{name} has no values from {request.first} on.")
    if (last := Month.of(filled[-1].year, filled[-1].month)) > Month.current():
        raise InputError(f"{name} has a value for {last}, which is in the future.")
    if declared := re.search(
        r"(?:missing|gaps?)\b[^\d\n-]{0,25}(-?\d+\.?\d*)(?![\d-])", found.description, re.I
    ):
        table = table.mask(table == float(declared[1])) if "99" in declared[1] else table
    table = table[filled[0] : first_days([Month.current().plus(1)])[0] - pd.Timedelta(days=1)]
    unit = _unit(found, request, table, name)
    months, values, unit, is_anomaly = _monthly(table, unit, request, found)
    if is_daily(table) and np.isnan(values).all():
        raise InputError(
            f"{name} has several rows a month, but no month has enough days. Give a row for each "
            "day, dekad or month, and not for weeks or pentads."
        )
    sites = [str(site) for site in table.columns]
    is_plausible = checks.is_plausible(predictand, *checks.climate(months, values))
    if is_plausible.mean() <= 0.5:
        raise InputError(_advice(found, request, table, unit, name))
    text = f"its values cannot be {predictand.name} in {unit.name}, as the other series are."
    findings = [
        Finding(site, None, text, True) for site, fine in zip(sites, is_plausible, strict=True) if not fine
    ]
    values[:, ~is_plausible] = np.nan
    for row, column, finding in checks.outliers(predictand, months, values, sites, found.period_months or 1):
        values[row, column] = np.nan if finding.is_left_out else values[row, column]
        findings.append(finding)
    if predictand.is_total and found.domain:
        values[checks.is_silent(predictand, values)] = np.nan
    offset = np.where(is_anomaly, np.nan, np.zeros((12, 1))) if found.normals is None else found.normals
    return Observed(
        predictand=predictand,
        months=months,
        values=values,
        domain=found.domain or _stations(sites, found, name),
        offset=offset,
        unit=unit,
        product=found.product,
        title=found.title or name,
        terms=found.terms,
        is_stand_in=found.is_stand_in,
        layout=found.layout
        + (", of dekads" if is_dekadal(table) else ", of days" if is_daily(table) else ""),
        findings=tuple(findings),
        remarks=(*found.remarks, *_doubts_about(found, request)),
        period_months=found.period_months or 1,
        smaller_than_a_cell=found.smaller_than_a_cell,
    )


def _doubts_about(found: Readings, request: Request) -> list[str]:
    """The values alone cannot show whether a season's rate is one."""
    if request.unit or (found.period_months or 1) == 1 or not (found.unit and found.unit.is_per_month):
        return []
    return [
        f"The file says that it is in {found.unit.name} a month, so a season's total is "
        f"{found.period_months} times its value. "
        f"CPT files often say that over totals. If the means are too large, give --units {found.unit.name}."
    ]


def gap_codes(predictand: Predictand, unit: Unit) -> list[float]:
    """The codes for a gap that could not be a real reading in this unit."""
    return [
        code
        for code in GAP_CODES
        if not predictand.limits.lowest <= unit.to_base(code) <= predictand.limits.highest
    ]


def are_anomalies(months: np.ndarray, values: np.ndarray, description: str) -> np.ndarray:
    """Whether each site holds anomalies, by its monthly medians and the file's own words.

    No real climate stays near 0 °C all year. One season may, so a record of that alone has a closer limit.
    """
    medians, sds = checks.climate(months, values)
    usual = np.nan_to_num(medians)
    is_said = "anomal" in description.lower() and abs(usual).mean() < LARGEST_MEAN_ANOMALY
    size = np.maximum(abs(usual).max(0), np.ptp(usual, axis=0))
    if np.isfinite(medians).any(1).sum() in LENGTHS and np.isfinite(sds).any():
        return np.full(size.shape, is_said or size.max() < LARGEST_MEAN_ANOMALY_OF_A_SEASON)
    return np.asarray((size < LARGEST_MEAN_ANOMALY) | is_said)


def _stations(sites: list[str], found: Readings, name: str) -> Stations:
    """Names such as Georgia and Jordan are taken for countries only where nearly all are countries' names."""
    named = [named_place(site) for site in sites]
    codes = {place.country for place in named} - {None}
    if not found.positions and len(codes) >= max(3, 0.9 * len(sites)):
        first = {place.country: place for place in reversed(named)}
        return Stations.at([place if first[place.country] is place else Place(place.name) for place in named])
    points = [found.positions.get(site) or cell_position(site) for site in sites]
    for site, point in zip(sites, points, strict=True):
        if point and (abs(point[0]) > 90 or abs(point[1]) > 360):
            raise InputError(
                f"{name} puts {site} at latitude {point[0]:g} and longitude {point[1]:g}, which is off "
                "the globe."
            )
    return Stations.at([Place(site, point) for site, point in zip(sites, points, strict=True)])


def _readings(table: pd.DataFrame) -> np.ndarray:
    """A sample of the values that are no code for a gap."""
    sample = table.to_numpy()[:, :: table.size // 200_000 + 1].ravel()
    return sample[np.isfinite(sample) & ~np.isin(sample, GAP_CODES)]


def _may_override(given: Unit, stated: Unit) -> bool:
    """A file that says °C may well hold tenths or kelvins, and CPT files say mm/day over totals.

    Any other disagreement with --units is a slip.
    """
    return (
        given == stated
        or (stated.name, given.name) == ("mm/day", "mm")
        or (stated.base == "°C" and "F" not in (given.name, stated.name))
    )


def _unit(found: Readings, request: Request, table: pd.DataFrame, name: str) -> Unit:
    """The unit of --units, or else the file's.

    Unmarked temperatures are °C, or kelvins if only those can fit.
    """
    stated = found.unit
    given = request.unit
    predictand = request.predictand
    sample = _readings(table)
    for unit in (given, stated):
        if unit and unit.base != predictand.units:
            raise WrongQuantityError(request.not_in(unit, name))
    if given and stated and not _may_override(given, stated):
        raise InputError(
            f"{name} says that it is in {stated.name}, and --units says {given.name}. Leave one of them out."
        )
    if predictand.is_total and not (given or stated):
        raise InputError(
            f"{name} does not say what its {predictand.name} is in. Give --units mm, mm/day or "
            "in, or another that --help lists."
        )
    unit = given or stated or UNITS["C"]
    are_whole = not (sample % 1).any()
    if not given and unit.name in ("C", "K") and sample.size:  # files mislabel these two
        unit = (
            UNITS["K"]
            if 200 < np.median(sample) < 330 and (unit.name == "K" or not are_whole)
            else UNITS["C"]
        )
    if not (given or stated) and sample.size > 100 and sample.min() == 0 and (sample == 0).mean() > 0.01:
        raise WrongQuantityError(
            f"{name} has many zeros and nothing below, as rainfall does. Give --predictand rainfall, or "
            f"--units C if it is {predictand.name}."
        )
    return unit


def _without_codes_for_rain(table: pd.DataFrame, unit: Unit) -> pd.DataFrame:
    """A sum of days would hide these codes.

    999.9 mm and 99.99 inches can fall, but where nothing else comes within half of that they are gaps. A day
    that is slightly negative is a trace, and one that is more so is a gap.
    """
    is_code = table.isin([code for code in GAP_CODES if unit.to_base(code) > SMALLEST_CODE_MM])
    if is_code.any(axis=None):
        table = table.mask(is_code & (table > 2 * table.mask(is_code).max()))
    if is_daily(table) and (table < 0).any(axis=None):
        table = table.mask(unit.to_base(table) < -TRACE_MM).clip(lower=0)
    return table


def _monthly(
    table: pd.DataFrame, unit: Unit, request: Request, found: Readings
) -> tuple[np.ndarray, np.ndarray, Unit, np.ndarray]:
    """Consecutive months, their values, the unit as it applied, and which sites hold anomalies.

    A season's total becomes that of its mean month.
    """
    predictand = request.predictand
    length = found.period_months or 1
    table = table.mask(table.isin(gap_codes(predictand, unit)))
    table = _without_codes_for_rain(table, unit) if predictand.is_total else table
    if is_dekadal(table):
        table = dekads_as_days(table, are_totals=predictand.is_total and not unit.is_rate)
    monthly = to_months(table, predictand)
    months = np.asarray(12 * monthly.index.year + monthly.index.month - 1)
    values = monthly.to_numpy(float)
    is_anomaly = np.zeros(monthly.shape[1], bool)
    if not predictand.is_total:
        is_anomaly = are_anomalies(months, unit.for_differences.to_base(values), found.description)
        unit = unit.for_differences if is_anomaly.all() else unit
    values = unit.to_base(values)
    if unit.is_rate and not is_daily(table):
        days = [(monthly.index + offset).days_in_month for offset in offsets(length)]
        values = values * np.mean(days, 0)[:, None]
    elif predictand.is_total and not unit.is_per_month:
        values = values / length
    return months, values, unit, is_anomaly


def _advice(found: Readings, request: Request, table: pd.DataFrame, tried: Unit, name: str) -> str:
    """Name the other units in which the values would be plausible. Scaled units hold whole numbers."""
    predictand = request.predictand
    sample = _readings(table)
    fitting = []
    for unit in UNITS.values():
        if (
            unit.base == predictand.units
            and unit.name != tried.name
            and (not found.unit or _may_override(unit, found.unit))
            and (unit.factor < 10 or not (sample % 1).any())
        ):
            months, values, _, is_anomaly = _monthly(table, unit, request, found)
            median, sd = checks.climate(months, values)
            has_seasons = np.ptp(median, axis=0) > 3 * sd.max(0)
            if (checks.is_plausible(predictand, median, sd) & ~(is_anomaly & has_seasons)).mean() > 0.5:
                fitting.append(f"--units {unit.name}")
    options = fitting[::-1]
    if sample.min() >= 0 and not (predictand.is_total or request.unit or found.unit):
        options.append("--predictand rainfall")
    if len(options) > 1:
        advice = f"Whichever is true, give {' or '.join(options)}."
    else:
        advice = f"If so, give {options[0]}." if options else "Check the file."
    return (
        f"{name} has values from {sample.min():g} to {sample.max():g}, which cannot be monthly "
        f"{predictand.name} in {tried.name}. It may be in other units. {advice}"
    )
