"""Freeze a small home, and what the release that made it says about it.

Install the release's commit, then run this with that installation, from the top of this repository:

    PYTHONPATH=. python tests/released/0.1.0/make_home.py
"""

import json
import shutil
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from tests import world
from tidings import api, months
from tidings.cli import main

SETTINGS = """\
[[sites]]
name = "Quito"
lat = -0.2
lon = -78.5
normals = [14, 14, 14, 14, 14, 14, 15, 15, 15, 14, 14, 14]

[[sites]]
name = "Guayaquil"
lat = -2.2
lon = -79.9
"""


def make(scratch, home):
    def tidings(date, *arguments):
        months.now = lambda: datetime.fromisoformat(date).replace(tzinfo=UTC)
        assert not main([*map(str, arguments), "--home", str(home)])

    home.mkdir()
    (home / "tidings.toml").write_text(SETTINGS)
    sst, land = world.write_sst(scratch / "sst.nc", "1980-01", "2021-06"), scratch / "land.nc"
    world.gistemp("1980-01", "2021-09").sel(lat=slice(-6, 6), lon=slice(-84, -72)).to_netcdf(land)
    model = scratch / "andes"
    tidings("2021-01-20", "train", "--sst", sst, "--observed", land, "--until", "2020-12", "--out", model)
    tidings("2021-01-20", "models", "use", model)
    tidings("2021-07-12", "backfill", "2021-05", "2021-05", "--sst", sst)
    tidings("2021-07-12", "run", "--sst", sst)
    tidings("2021-07-13", "run", "--sst", world.write_sst(scratch / "revised.nc", "2021-06", el_nino=2.0))
    tidings("2021-10-15", "verify", "--observed", land)
    tidings("2021-10-15", "run", "--sst", sst, "--model", "seattle")


if __name__ == "__main__":
    out = Path(__file__).parent
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder) / "home"
        make(Path(folder), home)
        shutil.make_archive(str(out / "home"), "xztar", home, owner="root", group="root")
        rows = api.forecasts(all_revisions=True, home=home).astype({"issued_at": str})
        relevance = api.relevance("Quito", "2021-06", home=home)
        said = {
            "forecasts": json.loads(rows.to_json(orient="records")),
            "relevance": {"sum": float(relevance.sum()), "at 0N 122W": float(relevance.sel(lat=0, lon=238))},
        }
        (out / "said.json").write_text(json.dumps(said, ensure_ascii=False) + "\n")
