"""The commands, code, SQL and settings in the docs are run, page by page, against loopback providers."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import shapely

from tests import dynamical, servers, world
from tidings.cli import build_parser
from tidings.concepts.months import Month
from tidings.settings import Settings, read_settings
from tidings.store.database import runs, schema
from tidings.store.home import Home

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "models/README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    """(code, whether to run it) for each block."""
    found = re.findall(rf"(<!-- not run here.*?-->\n)?```{language}\n(.*?)```", page.read_text(), re.S)
    return [(code, not excuse) for excuse, code in found]


# Some of what each page's commands print.
PRINTED = {
    "README.md": ["bulletins/", "_Nairobi.html"],
    "models/README.md": ["live-temperature-", "live-rainfall-", "is in service."],
    "docs/bulletin.md": ["Seattle, August–October 2022: ", "Relevance is not causation.", "kenya.png"],
    "docs/database.md": ["chance_below", "chance_above", "2013–2020", "ROC area"],
    "docs/degree-days.md": ["WMO72534", "Trained winter-", "winter.xlsx"],
    "docs/guidance.md": ["Trained monsoon-", "cancm4i", "terciles.png", "terciles.tsv"],
    "docs/method.md": ["Trained global-", "Trained seattle-", "gain over the normal", "Persistence"],
    "docs/national-outlook.md": [
        "Nothing looks wrong.",
        "Periods:  Jun–Sep",
        "June–September 2022",
        "of the 2 regions",
        "outlook.html",
    ],
    "docs/operations.md": ['"ok": true', "Withdrew revision 1 of 2021-12", "Released revision 1 of 2021-12"],
    "docs/towns.md": ["WMO72534", "below 15 °F, which is", "Observed at stations"],
    "docs/triggers.md": [
        "Bad years caught",
        "below the 20th percentile",
        "dry.png",
        "Would send to $TEAM_CHAT_URL",
    ],
    "docs/weatherbench.md": ["persistence"],
    "docs/your-own-data.md": [
        "Nothing looks wrong.",
        "Trained stations-",
        "Observed seasons: ",
    ],
}
# These start the service, or train several models.
LONG = (
    "models/README.md",
    "docs/degree-days.md",
    "docs/guidance.md",
    "docs/method.md",
    "docs/national-outlook.md",
    "docs/operations.md",
    "docs/triggers.md",
    "docs/your-own-data.md",
)
# The commands of these pages need the page's own settings.
WITH_SETTINGS = ("docs/degree-days.md", "docs/triggers.md")


@pytest.fixture
def small_data(tmp_path, sst_record):
    """Invented files under the names that the pages use, in the working folder and in $DATA."""
    for folder in ("sst", "observed", "skill"):
        (tmp_path / folder).mkdir()
    (tmp_path / "sst/cobe2_ersst_4deg_1950-2022.nc").symlink_to(sst_record)
    land = world.gistemp("1970-01", "2020-12").sel(lat=slice(40, 60), lon=slice(-130, -100))
    land.to_netcdf(tmp_path / "observed/gistemp_2deg_clipped_1950-2020.nc")
    series = world.series("1970-01")
    for name, table in (("stations", series), ("skill/globe", series), ("skill/pnw", series[["Warm Bay"]])):
        table.to_csv(tmp_path / f"{name}.csv")
    totals = world.rain(world.span("1970-01", "2020-12"), [1, -1, 0]).round(1)
    pd.DataFrame(totals, series.index, ["KEN", "ZWE", "FRA"]).to_csv(tmp_path / "skill/rain_countries.csv")
    world.write_rain_workbook(tmp_path / "gauges.xlsx")
    world.write_climat(tmp_path / "CLIMAT_RAW_202212.txt", "2022-12", "2022-12")
    summers = pd.DataFrame(
        totals.reshape(-1, 12, 3)[-31:, 5:9].sum(1),
        [f"{year}-06/09" for year in range(1990, 2021)],
        list("ABC"),
    )
    world.write_cpt_rain(tmp_path / "jjas.tsv", summers)
    dynamical.write_cpt(
        tmp_path / "jjas_observed.tsv", range(1980, 2021), "06/09", start=None, seed=2, days=122
    )
    dynamical.write_cpt(tmp_path / "jjas_cancm4i.tsv", range(1980, 2022), "06/09", "05-01")
    districts = {"Coast": shapely.box(37.5, -5, 42, 5), "Lakes": shapely.box(34, -5, 37.5, 5)}
    world.write_regions(tmp_path / "districts.geojson", districts, "district")
    return tmp_path


def test_the_manual_stays_short():
    pages = [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md")]
    assert sum(len(page.read_text().split()) for page in pages) <= 18_000


def test_every_page_with_commands_is_run():
    assert {
        str(page.relative_to(ROOT)) for page in PAGES if any(run for _, run in blocks(page, "sh"))
    } == PRINTED.keys()


@pytest.mark.parametrize(
    "page", [pytest.param(page, marks=pytest.mark.long) if page in LONG else page for page in PRINTED]
)
def test_the_commands_run(page, tidings, providers, configure, start, sst_record, small_data, monkeypatch):
    script = "".join(code for code, run in blocks(ROOT / page, "sh") if run)
    if "sqlite3" in script and not shutil.which("sqlite3"):
        pytest.skip("needs sqlite3 on the PATH")
    monkeypatch.setenv("DATA", str(small_data))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.delenv("PREFECT_API_URL", raising=False)
    monkeypatch.chdir(small_data)
    providers.last = Month.current().plus(-1)
    if "train" in script:
        providers.first = Month.of(1980 if "1980" in script else 1990, 1)
    own = blocks(ROOT / page, "toml")[-1][0] if page in WITH_SETTINGS else ""
    configure(own, providers.settings, "[schedule]\nretrain = false")
    tidings("backfill", "2022-04", "2022-04", "--sst", sst_record)
    services = []
    for command in re.findall(r"^tidings (serve|web)\b", script, re.M):
        port = servers.free_port()
        prefect = ["--prefect-port", servers.free_port()] if command == "serve" else []
        services.append(start(command, "--port", port, *prefect, stderr=None))
        servers.wait_for(lambda port=port: servers.listening(port))
        if command == "serve":
            servers.wait_for(lambda: "poll" in runs.latest(Home().database, "ok"), 400)
    rest = re.sub(r"^tidings (serve|web)\b.*", "", script, flags=re.M)
    done = subprocess.run(["bash", "-eu", "-c", rest], capture_output=True, text=True)
    for service in services:
        service.terminate()
        service.wait()
    assert done.returncode == 0, done.stdout + done.stderr
    assert [words for words in PRINTED[page] if words not in done.stdout + done.stderr] == []
    assert all(Path(name).exists() for name in re.findall(r"--(?:out|report) (\S+)", script))


def test_commands_that_are_not_run_at_least_parse():
    lines = [
        line
        for page in PAGES
        for code, run in blocks(page, "sh")
        if not run
        for line in code.replace("\\\n", "").splitlines()
    ]
    commands = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("tidings ")]
    assert commands and all(build_parser().parse_args(command).work for command in commands)


def test_the_python_and_sql_run(database, tidings, sst_record, tmp_path):
    world.gistemp("2021-01", "2022-12").to_netcdf(tmp_path / "land.nc")
    tidings("backfill", "2021-06", "2022-04", "--sst", sst_record)
    reports = world.write_climat(tmp_path / "reports.txt", "2021-01", "2022-12")
    tidings("verify", "--observed", tmp_path / "land.nc", "--stations", reports)
    page, names = ROOT / "docs/database.md", {}
    exec(blocks(page, "python")[0][0], names)
    assert len(names["table"]) == 11 and len(names["scores"])
    with Home().database.reading() as connection:
        assert all(connection.exec_driver_sql(query).all() for query, _ in blocks(page, "sql"))
    for name in (*schema.metadata.tables, *schema.all_forecasts_view.c.keys()):
        assert f"`{name}`" in page.read_text()


def test_the_settings_are_valid_and_all_described(tmp_path):
    page = ROOT / "docs/configuration.md"
    (tmp_path / "tidings.toml").write_text(blocks(page, "toml")[0][0])
    assert len(read_settings(tmp_path / "tidings.toml").recipients) == 3
    described = Settings.model_json_schema()
    for section in (described, *described["$defs"].values()):
        assert [
            name for name in section["properties"] if not re.search(rf"\b{name}\b", page.read_text())
        ] == []


def test_each_example_of_settings_is_valid(tmp_path):
    examples = [code for page in PAGES for code, _ in blocks(page, "toml")]
    assert examples
    (tmp_path / "districts.geojson").touch()
    for code in examples:
        (tmp_path / "tidings.toml").write_text(code)
        read_settings(tmp_path / "tidings.toml")


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), (page.name, target)
            assert not anchor or re.search(
                f"^#+ {anchor.replace('-', '.+')}", linked.read_text(), re.I | re.M
            )
