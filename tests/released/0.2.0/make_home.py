"""Freeze a small home made by commit 6225ccd, and what that release says about it.

Check that commit out and install it. From the top of that checkout, run this file with PYTHONPATH=.
"""

import json
import os
import shutil
import tempfile
from datetime import UTC, datetime
from itertools import product
from pathlib import Path

import numpy as np

from tests import servers, world
from tidings import api, months
from tidings.cli import main

SETTINGS = """\
[[sites]]
name = "Seattle"
normals = [5, 6, 8, 11, 14, 17, 19, 20, 17, 12, 8, 5]

[[sites]]
name = "Nairobi"

[[recipients]]
email = "reader@example.org"
"""
PLACES = [(47, -121), (-12, -76), (0, 38)]


def near_the_places(grid, degrees):
    """The rest of the map is left empty, which keeps the models small."""
    east = (grid.lon + 180) % 360 - 180
    is_near = [(abs(grid.lat - lat) <= degrees) & (abs(east - lon) <= degrees) for lat, lon in PLACES]
    return grid.where(np.logical_or(is_near[0] | is_near[1], is_near[2]))


def make(scratch, home, mail):
    def tidings(date, *arguments):
        months.now = lambda: datetime.fromisoformat(date).replace(tzinfo=UTC)
        assert not main([*map(str, arguments), "--home", str(home)])

    sst = world.write_sst(scratch / "sst.nc", "1985-01", "2022-04")
    land, rain = scratch / "land.nc", scratch / "rain.nc"
    near_the_places(world.gistemp("1985-01", "2022-04"), 4).to_netcdf(land)
    near_the_places(world.precl("1985-01", "2022-04"), 7).to_netcdf(rain)
    sources = f"[sources]\nsst = '{sst}'\nobserved = '{land}'\n[predictands.rainfall]\nobserved = '{rain}'\n"
    home.mkdir()
    (home / "tidings.toml").write_text(SETTINGS + sources + mail.settings)
    for predictand in ("temperature", "rainfall"):
        model = scratch / f"small-{predictand}"
        tidings("2022-05-01", "train", "--predictand", predictand, "--until", "2021-11", "--out", model)
        tidings("2022-05-01", "models", "use", model)

    tidings("2022-05-02", "backfill", "2021-12", "2022-02")
    tidings("2022-05-03", "run", "--month", "2022-03")
    tidings("2022-05-04", "withdraw", "2022-03", "--predictand", "rainfall", "--reason", "A gauge was faulty")
    tidings("2022-05-04", "send")
    tidings("2022-05-12", "run")
    revised = world.write_sst(scratch / "revised.nc", "2022-04", el_nino=world.nino(12 * 2022 + 3) + 1.5)
    tidings("2022-05-13", "run", "--sst", revised)
    tidings("2022-05-13", "send")
    tidings("2022-05-14", "verify")
    tidings("2022-05-14", "run", "--sst", sst, "--model", "seattle")
    print(*(message["Subject"] for _, message in mail.messages), sep="\n")
    (home / "tidings.toml").write_text(SETTINGS.partition("\n[[recipients]]")[0])


def said(home):
    forecasts = []
    for predictand, window in product(("temperature", "rainfall"), (3, 1)):
        rows = api.forecasts(predictand=predictand, window=window, all_revisions=True, home=home)
        forecasts += json.loads(rows.astype({"issued_at": str}).to_json(orient="records"))
    relevance = {
        f"{predictand} {revision}": float(
            api.relevance("Seattle", "2022-04", predictand=predictand, revision=revision, home=home).sum()
        )
        for predictand, revision in (("temperature", 1), ("temperature", 3), ("rainfall", 2))
    }
    return {"forecasts": forecasts, "relevance": relevance}


if __name__ == "__main__":
    out = Path(__file__).parent
    os.environ["TIDINGS_SMTP_PASSWORD"] = servers.PASSWORD
    with tempfile.TemporaryDirectory() as folder:
        home, mail = Path(folder) / "home", servers.MailServer(Path(folder))
        make(Path(folder), home, mail)
        mail.stop()
        shutil.make_archive(str(out / "home"), "xztar", home, owner="root", group="root")
        (out / "said.json").write_text(json.dumps(said(home), ensure_ascii=False) + "\n")
