"""Score towns' forecasts at their own stations, and make the track record that tidings.skill ships.

Usage: python -m tools.make_town_record DATA_FOLDER

The models are trained to 2012, and forecast from 2013 on. The stations' spreads are from reports up to 2012.
The record is for stations whose own reports were left out too, so that they have only WMO's normal.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from tidings.cli import main
from tidings.concepts import units
from tidings.concepts.months import Month
from tidings.concepts.predictands import RAINFALL, TEMPERATURE, Predictand
from tidings.forecast import sites
from tidings.forecast.model import Model, load_model
from tidings.geography import stations
from tidings.geography.places import NO_STATION, Place
from tidings.ingest.observed import station_checks
from tidings.ingest.records import fetch_month
from tidings.service import observations, sources
from tidings.skill import town_record
from tidings.skill.intervals import block_bootstrap
from tidings.store import rows
from tidings.store.files import forecast_files
from tidings.store.files.station_outcomes import Measured
from tidings.store.home import Home
from tools import make_stations

LAST_FITTED = 2012
MONTHS = Month.of(2013, 1).through(Month.of(2020, 11))
FOLDS = 6
SST = "sst/cobe2_ersst_4deg_1950-2022.nc"
GISTEMP = "observed/gistemp_2deg_clipped_1950-2020.nc"
# For each predictand: the record of its areas, its units, and the stations' reports.
FILES = {
    TEMPERATURE: (GISTEMP, "C", "stations_temperature.csv"),
    RAINFALL: ("skill/rain_countries.csv", "mm", "stations_rain.csv"),
}


def tables(data: Path, ids: pd.Index) -> dict[str, list[tuple[pd.Index, dict[str, np.ndarray]]]]:
    """For each way of knowing a station: some stations, and the table from which to take them."""

    def table(held_out: pd.Index) -> dict[str, np.ndarray]:
        return make_stations.build(
            data / "stations", data / GISTEMP, held_out=held_out, last_year=LAST_FITTED
        )

    folds = [ids[fold::FOLDS] for fold in range(FOLDS)]
    return {"only a normal": [(fold, table(fold)) for fold in folds], "own reports": [(ids, table(ids[:0]))]}


def towns(model: Model, parts: list[tuple[pd.Index, dict[str, np.ndarray]]]) -> Iterator[sites.Site]:
    for ids, columns in parts:
        table = stations.Table(columns, model.card.quantity)
        for station in (table.station(table.rows[name]) for name in ids if name in table.rows):
            for site in sites.covered(model, [Place(station.id, station.point, station=NO_STATION)]):
                yield site._replace(station=station)


def cases(model: Model, made: list, at: list[sites.Site], measured: Measured) -> pd.DataFrame:
    """Verified forecasts that make a call, as actual values."""
    horizons = model.statistics.horizons
    periods = [[horizon.period(month) for month in MONTHS] for horizon in horizons]
    outcomes = np.array([[measured.of(site.station, own) for site in at] for own in periods])
    frames = []
    for step, one in enumerate(made):
        month = one.sst.month
        fields = rows.fields_at(model, month, one.contents.fields, horizons, at)
        level = np.nan_to_num(fields["temperature"] - fields["q50"])
        columns = {
            name: fields[name] for name in ("q10", "q50", "q90", "p_warm", "opportunity", "has_signal")
        }
        columns |= {
            "observed": outcomes[..., step] - level,
            "baseline": fields["normal_value"] + fields["trend"],
            "zone": [town_record.zone_of(site.station.point[0]) for site in at],
            "site": np.arange(len(at)),
            "window": [[horizon.months] for horizon in horizons],
            "lead": [[horizon.lead] for horizon in horizons],
            "year": month.year,
        }
        flat = {name: np.broadcast_to(column, level.shape).ravel() for name, column in columns.items()}
        frames.append(pd.DataFrame(flat).dropna())
    table = pd.concat(frames).query("has_signal")
    is_above = table["observed"] > table["baseline"]
    return table.assign(
        right=is_above == (table["p_warm"] > 0.5),
        above=is_above,
        inside=table["observed"].between(table["q10"], table["q90"]),
        flagged=table["opportunity"] > 0,
    )


def tally(table: pd.DataFrame) -> tuple[int, int, int]:
    """The independent count is the number of coin tosses that would be as sure, by a jackknife over years."""
    years = table.groupby("year")["right"].agg(["sum", "size"])
    right, total = (int(years[name].sum()) for name in years)
    if len(years) < 3 or right in (0, total):
        return right, total, 0
    variance = (len(years) - 1) * ((right - years["sum"]) / (total - years["size"])).var(ddof=0)
    return right, total, int(min(right / total * (1 - right / total) / variance, total))


def rate(table: pd.DataFrame, column: str) -> str:
    if table.empty:
        return "none"
    totals = table.groupby("year")[column].agg(["sum", "size"]).to_numpy(float)
    return "{:.1%} ({:.1%} to {:.1%})".format(*block_bootstrap(totals, lambda sums: sums[0] / sums[1]))


def report(title: str, table: pd.DataFrame) -> None:
    headline = table.query("window == 3 and lead == 3")
    for zone, own in [("all", headline), *headline.groupby("zone")]:
        flags = own[own["flagged"]]
        error, of_baseline = ((own["observed"] - own[name]).abs().median() for name in ("q50", "baseline"))
        print(
            f"{title}, {zone}: {own['site'].nunique():,} stations, {len(own):,} forecasts. "
            f"Inside {rate(own, 'inside')}. Median error {error:.2f}, of the baseline {of_baseline:.2f}. "
            f"Right {rate(own, 'right')}, always above {rate(own, 'above')}. "
            f"Flagged {own['flagged'].mean():.1%}, right {rate(flags, 'right')}, above "
            f"{rate(flags, 'above')}."
        )


def record(data: Path, home: Home, predictand: Predictand, known: dict) -> Iterator[tuple]:
    areas, unit, reports = FILES[predictand]
    folder = home.path / predictand.name
    options = ["--sst", data / SST, "--observed", data / areas, "--units", unit, "--home", home.path]
    options += ["--predictand", predictand.name, "--until", f"{LAST_FITTED}-12", "--out", folder]
    assert not main(["train", *map(str, options)])
    model = load_model(folder)
    source = sources.sst_source(home, str(data / SST), forecasting=False)
    observed = sources.ObservedSource(home, str(data / areas), units.named(unit))
    seen = observed.read(observations.request_for(model, MONTHS[0].plus(-120))).on(model.domain)
    made = forecast_files.forecast_months(model, [fetch_month(source, month) for month in MONTHS], seen)
    table = pd.read_csv(data / "stations" / reports, index_col="month")
    table = table.set_axis([int(Month.parse(month)) for month in table.index])
    measured = Measured(station_checks.screened(table, predictand), predictand)  # as the service verifies
    scored = {way: cases(model, made, list(towns(model, parts)), measured) for way, parts in known.items()}
    for way, own in scored.items():
        report(f"{predictand.title}, {way}", own)
    for kind, own in scored["only a normal"].groupby(["zone", "window"]):
        flags = tally(own[own["flagged"]])  # at one lead, they are mostly those of one El Niño
        for lead, at_lead in own.groupby("lead"):
            yield predictand.name, *kind, lead, *tally(at_lead), *flags


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    climates = tables(folder, pd.read_csv(folder / "stations" / "stations.csv", index_col="name").index)
    with TemporaryDirectory() as scratch:
        lines = [line for one in FILES for line in record(folder, Home(scratch), one, climates)]
    titles = [*town_record.Kind._fields, *town_record.Counts._fields]
    pd.DataFrame(lines, columns=titles).to_csv(town_record.FILE, index=False)
