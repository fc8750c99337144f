import json

import pytest

from tests import world
from tidings.cli import main

ODD = '=Zoë\'s <b>"A/B"</b>'


@pytest.fixture(scope="session")
def full_home(tmp_path_factory, sst_record):
    """Three verified years for three sites; the newest month has two revisions."""
    home = tmp_path_factory.mktemp("full")
    sites = (("Seattle", 47.6, -122.3), ("Quito", -0.2, -78.5), (ODD, 1.3, 103.8))
    (home / "tidings.toml").write_text(
        "".join(f"[[sites]]\nname = {json.dumps(n)}\nlat = {y}\nlon = {x}\n" for n, y, x in sites)
    )
    world.gistemp("2021-01", "2023-12").to_netcdf(home / "land.nc")
    reports = world.write_climat(home / "reports.txt", "2021-01", "2023-12")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("TIDINGS_DATABASE_URL", raising=False)
        for command in (
            ["backfill", "2021-01", "2023-12", "--sst", sst_record],
            ["verify", "--observed", home / "land.nc", "--stations", reports],
            ["run", "--sst", world.write_sst(home / "sst.nc", "2023-12", el_nino=2.5)],
            ["release", "2023-12"],  # so large a revision is held
        ):
            assert not main([*map(str, command), "--home", str(home)])
    return home
