"""A service for 633 towns at their stations, beside one for three."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks.harness import Inputs, Target, in_turns, seconds, tidings

MANY = 633
PAST = "2012-06", "2020-05"
LATER = "2020-06", "2020-07", "2020-08"


def _with_a_past(inputs: Inputs) -> Path:
    """Three sites with eight verified years, from a model of temperature that was trained to 2012."""
    home = inputs.home("few_sites", settings=f"sites_file = 'sites.csv'\n{inputs.sources(inputs.gistemp)}")
    inputs.stations(MANY).iloc[[10, 300, 600]].to_csv(home / "sites.csv")
    tidings(home, "train", "--until", "2012-12", "--out", inputs.scratch / "to_2012")
    tidings(home, "models", "use", inputs.scratch / "to_2012")
    tidings(home, "backfill", *PAST)
    tidings(home, "verify", "--predictand", "temperature", "--stations", inputs.station_temperatures)
    tidings(home, "verify", "--predictand", "rainfall", "--units", "mm", "--stations", inputs.station_rain)
    return home


def _bare_insertion(source: Path, target: Path) -> float:
    """The seconds in which the driver alone stores and indexes the same forecasts and outcomes."""
    spent = 0.0
    with closing(sqlite3.connect(source)) as stored, closing(sqlite3.connect(target)) as copy:
        copy.execute("PRAGMA cache_size = -16000")
        for table in ("forecast_values", "observations", "station_observations"):
            definitions = "SELECT sql FROM sqlite_master WHERE tbl_name = ? AND sql IS NOT NULL"
            for (definition,) in stored.execute(definitions, [table]):
                copy.execute(definition)
            reading = stored.execute(f"SELECT * FROM {table}")
            insertion = f"INSERT INTO {table} VALUES ({', '.join('?' * len(reading.description))})"
            while rows := reading.fetchmany(50_000):
                spent += seconds(partial(copy.executemany, insertion, rows))
        return spent + seconds(copy.commit)


def many_sites(inputs: Inputs) -> Iterator[Target]:
    few = _with_a_past(inputs)
    many = shutil.copytree(few, inputs.scratch / "many_sites")
    inputs.stations(MANY).to_csv(many / "sites.csv")
    filling = tidings(many, "forecasts", "--site", inputs.stations(MANY).index[0], "--from", PAST[1])
    bare = _bare_insertion(many / "tidings.db", inputs.scratch / "bare.db")
    with closing(sqlite3.connect(many / "tidings.db")) as stored:
        (count,) = stored.execute("SELECT COUNT(*) FROM forecast_values").fetchone()
    yield Target(
        f"Filling in {MANY} sites' past, over a bare `executemany`",
        f"{filling}; bare {bare:.3g} s",
        filling.seconds / bare,
        3,
    )
    yield Target(
        "The database then, MB", f"{count:,} forecasts", (many / "tidings.db").stat().st_size / 1e6, 500
    )
    of_few, of_many = in_turns(
        [lambda turn, home=home: tidings(home, "run", "--month", LATER[turn]) for home in (few, many)],
        len(LATER),
    )
    yield Target(
        f"`run` with {MANY} sites, over three",
        f"{of_many}; three {of_few}",
        of_many.seconds / of_few.seconds,
        2.5,
    )
    yield Target("Its peak MB", "as above", of_many.megabytes, 500)
