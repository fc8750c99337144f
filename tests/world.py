"""An invented, seeded world with a known answer: El Niño warms the land three months later."""

import json
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.signal
import xarray as xr

from tidings.concepts.months import Month
from tidings.concepts.predictands import RAINFALL, TEMPERATURE
from tidings.geography import grid, stations, towns
from tidings.geography.land import land_share, ocean
from tidings.geography.places import Place

COBE2 = "COBE-SST2 Sea Surface Temperature"
CLIMATE = Path(__file__).with_name("world_climate.nc")
FIRST = Month.of(1900, 1)
PRECL_LAT, PRECL_LON = np.arange(85.0, -90, -10), np.arange(5.0, 360, 10)
EL_NINO = np.exp(-(((grid.CELL_LON - 235) / 45) ** 2) - (grid.CELL_LAT / 9) ** 2).reshape(grid.SHAPE)


def span(first, last):
    return Month.parse(first).through(Month.parse(last))


@cache
def _climate():
    """Like the real one, so that the input checks pass. It does not change with the shipped models."""
    return {name: field.values for name, field in xr.load_dataset(CLIMATE).items()}


def usual(realm, month):
    """The climatology and trend of "sst" or "land", as (lat, lon)."""
    years = max((month + 1) / 12 - 1975, 0)
    return _climate()[f"{realm}_level"][month % 12] + years * _climate()[f"{realm}_slope"]


@cache
def _index():
    index = np.random.default_rng(1).normal(0, 0.33, 12 * 200)
    for at in range(1, index.size):
        index[at] += 0.94 * index[at - 1]
    return index.clip(-2.5, 2.8)


def nino(months):
    return _index()[np.asarray(months) - FIRST]


@cache
def _sst_weather():
    """Blocks of 20° by 24°, each of which keeps 0.85 of its anomaly for the next month."""
    shocks = np.random.default_rng(3).normal(0, 0.25 * (1 - 0.85**2) ** 0.5, (12 * 200, 9, 15))
    return scipy.signal.lfilter([1], [1, -0.85], shocks, axis=0)


def sst_anomaly(month, el_nino=None, *, white_noise=False):
    """With `white_noise`, each month's weather is new. The service would hold such maps."""
    weather = (
        np.random.default_rng(month).normal(0, 0.25, (9, 15))
        if white_noise
        else _sst_weather()[month - FIRST]
    )
    return (nino(month) if el_nino is None else el_nino) * EL_NINO + weather.repeat(5, 0).repeat(6, 1)


def sst_map(month, *, el_nino=None, warming=0.0, white_noise=False):
    return usual("sst", month) + sst_anomaly(month, el_nino, white_noise=white_noise) + warming


def sst_dataset(months, *, fine=False, product=COBE2, **options):
    """Laid out like PSL's file; `fine` makes it 1°."""
    maps, lat, lon = np.array([sst_map(month, **options) for month in months], "f4"), grid.LAT, grid.LON
    if fine:
        maps, lat, lon = maps.repeat(4, 1).repeat(4, 2), np.arange(-89.5, 90), np.arange(0.5, 360)
    attributes = {"units": "degC"} | ({"dataset": product} if product else {})
    coordinates = {"time": pd.to_datetime([f"{month}-01" for month in months]), "lat": lat[::-1], "lon": lon}
    dataset = xr.Dataset({"sst": (("time", "lat", "lon"), maps[:, ::-1], attributes)}, coordinates)
    dataset.sst.encoding = {"missing_value": np.float32(1e20), "_FillValue": None}
    dataset.time.encoding = {"units": "days since 1891-1-1"}
    return dataset


def write_sst(path, first, last=None, **options):
    sst_dataset(span(first, last or first), **options).to_netcdf(path)
    return path


def land(months, responses, seed=0):
    """(month, site) anomalies: a response to El Niño, warming since 1975, and weather."""
    months = np.asarray(months)
    weather = np.array([_weather(seed, month, len(responses)) for month in months])
    return np.outer(nino(months - 3), responses) + 0.02 * (months / 12 - 1975).clip(0)[:, None] + weather


def series(first="1960-01", last="2020-12", **responses):
    months = span(first, last)
    responses = responses or {"Warm Bay": 1.0, "Cool Cove": -1.0, "Nowhere": 0.0}
    index = pd.Index([str(month) for month in months], name="month")
    return pd.DataFrame(land(months, list(responses.values())), index, list(responses)).round(2)


def remembering_series(first="1960-01", last="2020-12", sites=("Dry Flats", "Wet Vale", "High Moor")):
    """Stations that owe nothing to the ocean, and keep 0.8 of each month's anomaly for the next."""
    months = span(first, last)
    weather = np.random.default_rng(2).normal(0, 0.6, (months[-1] + 1 - FIRST, len(sites)))
    values = scipy.signal.lfilter([1], [1, -0.8], weather, axis=0)[months[0] - FIRST :]
    return pd.DataFrame(values, pd.Index([str(month) for month in months], name="month"), sites).round(2)


def national_grid(first, last, lat=(-4.75, 5), lon=(34.25, 41), step=0.5, variable="tmean"):
    """A user's own grid of temperatures. El Niño warms its east, and cools its west."""
    months, lat, lon = span(first, last), np.arange(*lat, step), np.arange(*lon, step)
    response = np.broadcast_to(np.linspace(-1, 1, lon.size), (lat.size, lon.size))
    values = 22 + land(months, response.ravel()).reshape(-1, *response.shape).astype("f4")
    times = pd.to_datetime([f"{month}-01" for month in months])
    return xr.Dataset(
        {variable: (("time", "lat", "lon"), values, {"units": "degC"})},
        {"time": times, "lat": lat, "lon": lon},
    )


def write_regions(path, shapes, field="name"):
    """GeoJSON, from shapely's shapes by name, or from a list of such pairs."""
    features = [
        {"type": "Feature", "properties": {field: name}, "geometry": shape.__geo_interface__}
        for name, shape in (shapes.items() if isinstance(shapes, dict) else shapes)
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def write_cpt_rain(path, table):
    """Totals in mm, of series that have no positions."""
    tags = "cpt:field=prcp, cpt:row=T, cpt:col=index, cpt:units=mm"
    path.write_text(f"xmlns:cpt=http://iri.columbia.edu/CPT/v10/\n{tags}\n" + table.to_csv(sep="\t"))


def gistemp(first, last, *, shift=0.0):
    """A grid laid out like NASA's, at 4°. As there, cells that are mostly sea follow the SST."""
    months = np.array(span(first, last))
    values = np.array([usual("land", month) for month in months]).reshape(months.size, -1) + shift
    cells = np.flatnonzero(np.isfinite(values[0]))
    weather = land(months, np.full(cells.size, 0.5)) - 0.02 * (months / 12 - 1975).clip(0)[:, None]
    weather *= _climate()["land_sd"].reshape(12, -1)[:, cells][months % 12]
    sea = np.array([sst_anomaly(month).ravel()[cells] for month in months])
    is_sea = (ocean() & (land_share() < 0.4)).ravel()[cells]
    values[:, cells] += np.where(is_sea, sea + 0.1 * weather, weather)
    times = pd.to_datetime([f"{Month(month)}-15" for month in months])
    dataset = xr.Dataset(
        {"tempanomaly": (("time", "lat", "lon"), values.reshape(-1, *grid.SHAPE), {"units": "K"})},
        {"time": times, "lat": grid.LAT, "lon": (grid.LON + 180) % 360 - 180},
        {"title": "GISTEMP Surface Temperature Analysis"},
    ).sortby("lon")
    dataset.tempanomaly.encoding = {"dtype": "int16", "scale_factor": 0.01, "_FillValue": 32767}
    return dataset


@cache
def _weather(seed, month, sites):
    return np.random.default_rng([seed, month]).normal(0, 1, sites)


def rain(months, responses, usual=100.0, spread=0.12):
    """(month, site) totals in mm, skewed as real ones are. El Niño wets where the response is positive."""
    months = np.asarray(months)
    weather = np.array([_weather(7, month, len(responses)) for month in months])
    return usual * (1 + spread * (np.outer(nino(months - 3), responses) + weather)).clip(0) ** 3


RAIN_STATIONS = {
    "Mombasa": (-4.05, 39.67, 1.2),
    "Nairobi": (-1.29, 36.82, 1.0),
    "Kisumu": (-0.09, 34.77, -1.0),
    "Garissa": (-0.45, 39.65, 0.0),
    "Marsabit": (2.33, 37.99, 0.6),
    "Lodwar": (3.12, 35.6, 0.5),
}


def write_rain_workbook(path, first="1975-01", last="2021-06"):
    """Kenyan stations with their positions. Lodwar is dry all year."""
    months, (lat, lon, responses) = span(first, last), zip(*RAIN_STATIONS.values(), strict=True)
    totals = rain(months, responses, np.array([100.0] * 5 + [4.0])).round(1)
    rows = [["Monthly rainfall (mm)", *[None] * 6], ["Month", *RAIN_STATIONS], ["LAT", *lat], ["LON", *lon]]
    rows += [[str(month), *row] for month, row in zip(months, totals, strict=True)]
    pd.DataFrame(rows).to_excel(path, header=False, index=False)
    return path


def _precl_grid(values, months, **attributes):
    times = pd.to_datetime([f"{Month(month)}-01" for month in months])
    dataset = xr.Dataset(
        {"precip": (("time", "lat", "lon"), values.astype("f4"), attributes)},
        {"time": times, "lat": PRECL_LAT, "lon": PRECL_LON},
        {"title": "Precipitation Reconstruction over Land (PREC/L)"},
    )
    dataset.precip.encoding = {"missing_value": np.float32(-9.96921e36), "_FillValue": None}
    return dataset


def precl(first, last, *, like_the_starter=False):
    """A grid laid out like PREC/L, at 10°. Its gauges in Chad close in 2010, and leave the climatology.

    Every cell has 100 mm a month, as in the frozen home of 0.2.0, or else about the starter model's climate.
    """
    months = np.array(span(first, last))
    days = pd.to_datetime([f"{Month(month)}-01" for month in months]).days_in_month.values
    usual, spread = _climate()["rain_level"], 0.07
    if not like_the_starter:
        usual, spread = np.full(usual.shape, 100.0), 0.12
    totals = rain(months, np.ones(usual.size), usual.ravel(), spread).reshape(-1, *usual.shape)
    rates = totals / days[:, None, None]
    rates[months >= Month.of(2010, 1), 7, 1] = 3.0
    return _precl_grid(rates, months, units="mm/day")


def gauge_counts(first, last):
    """Every cell of `precl` has gauges, until those in and around Mongolia close in 2010."""
    months = np.array(span(first, last))
    counts = np.full((months.size, PRECL_LAT.size, PRECL_LON.size), 3)
    counts[months >= Month.of(2010, 1), 2:7, 7:14] = 0
    return _precl_grid(counts, months)


# The towns whose weather stations report.
REPORTING = ("Seattle", "Quito", "Singapore", "Nairobi", "Oslo", "Lima", "Chicago", "Detroit")


@cache
def station(town, predictand=TEMPERATURE):
    return stations.of_place(towns.located(Place(town)), predictand)


def measured(town, month):
    """The mean temperature and the rainfall at a town's station. It has the weather of no cell."""
    at = REPORTING.index(town)
    warmth, wetness = (
        0.4 * nino(month - 3) + 0.6 * _weather(11, month, 2 * len(REPORTING))[2 * at : 2 * at + 2]
    )
    warm, wet = station(town), station(town, RAINFALL)
    return (
        round(warm.normal[month % 12] + warmth * warm.sd[month % 12], 1),
        round(wet.normal[month % 12] * np.exp(0.3 * wetness)),
    )


def climat_line(month, station_id, temperature=None, rainfall=None):
    cells = [month.year, f"{month.number:02d}", station_id[3:], *[""] * 31]
    if temperature is not None:
        cells[8:10] = int(temperature < 0), f"{round(10 * abs(temperature)):03d}"
    if rainfall is not None:
        cells[19] = f"{rainfall:04d}"
    return ";".join(map(str, cells)) + "\n"


def climat(months, reporting=REPORTING):
    """Reports as DWD publishes them."""
    lines = ["year;month;IIiii;G1;Po;G1;P;G1;sn;T;st;G1;sn;Tx;sn;Tn;G1;e;G1;R1;Rd;nr\n"]
    for month, town in product(months, reporting):
        temperature, rainfall = measured(town, month)
        values = {station(town).id: [temperature, None]}
        values.setdefault(station(town, RAINFALL).id, [None, None])[1] = rainfall
        lines += [climat_line(month, name, *own) for name, own in values.items()]
    return "".join(lines)


def write_climat(path, first, last):
    path.write_text(climat(span(first, last)))
    return path


def as_bytes(dataset, form="NETCDF3_CLASSIC"):
    from tidings.files import NETCDF_LOCK

    with NETCDF_LOCK:
        if form == "NETCDF3_CLASSIC":
            return bytes(dataset.to_netcdf(engine="scipy", format=form))
        return bytes(dataset.to_netcdf(engine="netcdf4"))


def jma_text(dataset):
    month = pd.Timestamp(dataset.time.values[0])
    tenths = np.nan_to_num(dataset.sst.values[0] * 10, nan=999).round().astype(int)
    rows = ["".join(f"{value:3d}" for value in row) for row in tenths]
    return "\n".join([f"{month.year:4d}{month.month:4d}", *rows, ""])
