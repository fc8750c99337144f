"""Freeze a small home made by release 0.3.0, and what that release says about it.

Check that release out and install it. From the top of that checkout, run this file with PYTHONPATH=.
"""

import json
import os
import shutil
import tempfile
from datetime import UTC, datetime
from itertools import product
from pathlib import Path

import shapely

from tests import dynamical, servers, world
from tidings import api
from tidings.cli import main
from tidings.concepts import months

SETTINGS = """\
seasons = ["Oct-Jan"]
regions = "districts.geojson"

[[sites]]
name = "Nairobi"

[[sites]]
name = "Nakuru"
station = false

[[groups]]
name = "Highlands"
weights = { Nairobi = 3, Nakuru = 1 }

[[triggers]]
name = "Short rains"
site = "Lakes"
predictand = "rainfall"
season = "Oct-Dec"
below = "p90"
chance = "5%"
leads = [3]
recipients = ["officer@example.org"]
"""
READER = '[[recipients]]\nemail = "reader@example.org"\n'
PERIODS = [{"window": 3}, {"window": 1}, {"season": "Oct-Jan"}]


def make(scratch, home, mail):
    def tidings(date, *arguments):
        months.now = lambda: datetime.fromisoformat(date).replace(tzinfo=UTC)
        assert not main([*map(str, arguments), "--home", str(home)])

    sst = world.write_sst(scratch / "sst.nc", "1985-01", "2022-08")
    land = dynamical.write(scratch / "land.nc", dynamical.observed("2022-08", is_rain=False))
    rain = dynamical.write(scratch / "rain.nc", dynamical.observed("2022-08"))
    guidance = dynamical.write(scratch / "alpha.nc", dynamical.iri(range(1985, 2023)))
    reports = world.write_climat(scratch / "reports.txt", "2022-01", "2022-08")
    sources = (
        f"[sources]\nsst = '{sst}'\nobserved = '{land}'\nstations = '{reports}'\n"
        f"[predictands.rainfall]\nobserved = '{rain}'\nguidance = ['{guidance}']\n"
    )
    home.mkdir()
    districts = {"Coast": shapely.box(37.5, -5, 42, 3), "Lakes": shapely.box(34, -5, 37.5, 3)}
    world.write_regions(home / "districts.geojson", districts)
    (home / "tidings.toml").write_text(SETTINGS + READER + sources + mail.settings)
    for predictand in ("temperature", "rainfall"):
        model = scratch / f"small-{predictand}"
        tidings("2022-09-01", "train", "--predictand", predictand, "--until", "2021-11", "--out", model)
        tidings("2022-09-01", "models", "use", model)

    tidings("2022-09-02", "backfill", "2022-04", "2022-04")
    tidings("2022-09-03", "run", "--month", "2022-07")
    tidings("2022-09-04", "withdraw", "2022-07", "--predictand", "rainfall", "--reason", "A gauge was faulty")
    tidings("2022-09-12", "run")
    tidings("2022-09-14", "verify")
    print(*(message["Subject"] for _, message in mail.messages), sep="\n")
    (home / "tidings.toml").write_text(SETTINGS.replace('"officer@example.org"', ""))


def said(home):
    def records(table):
        return json.loads(table.to_json(orient="records", date_format="iso"))

    forecasts = [
        row
        for predictand, period in product(("temperature", "rainfall"), PERIODS)
        for row in records(api.forecasts(predictand=predictand, all_revisions=True, home=home, **period))
    ]
    relevance = {
        predictand: float(api.relevance("Lakes", "2022-08", predictand=predictand, lead=3, home=home).sum())
        for predictand in ("temperature", "rainfall")
    }
    return {"forecasts": forecasts, "relevance": relevance, "triggers": records(api.triggers(home=home))}


if __name__ == "__main__":
    out = Path(__file__).parent
    os.environ["TIDINGS_SMTP_PASSWORD"] = servers.PASSWORD
    with tempfile.TemporaryDirectory() as folder:
        home, mail = Path(folder) / "home", servers.MailServer(Path(folder))
        make(Path(folder), home, mail)
        mail.stop()
        shutil.make_archive(str(out / "home"), "xztar", home, owner="root", group="root")
        (out / "said.json").write_text(json.dumps(said(home), ensure_ascii=False) + "\n")
