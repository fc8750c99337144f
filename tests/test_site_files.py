import pytest

from tidings.errors import InputError
from tidings.geography.places import Place
from tidings.geography.site_files import read_places

CLEAN = "name,lat,lon\nSão Paulo,-23.55,-46.63\nOslo,59.91,10.75\n"


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "sites.csv").write_text(text, encoding="utf-8")
        return tmp_path / "sites.csv"

    return save


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffOur offices\n\n" + CLEAN.replace("\n", "\r\n,,\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        "Longitude (°E)\tLATITUDE\tHeight\tStation\n46.63 W\t23.55 S\t760\tSão Paulo\n10.75\t59.91\t23\t "
        "Oslo\n",
    ],
)
def test_as_people_save_it(saved, text):
    assert read_places(saved(text)) == [Place("São Paulo", (-23.55, -46.63)), Place("Oslo", (59.91, 10.75))]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.partition("\n")[2], "no header"),
        (CLEAN + "Lima,-12,05,-77,04\n", "line 4: It has 5 values under 3 titles"),
        (CLEAN + "Tokyo,139.7,35.7\n", "line 4.*off the globe"),
        (CLEAN + "OSLO,1,1\n", "listed twice"),
        ("name,lat,lon\n", "0 sites"),
    ],
)
def test_faults_name_their_cause(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        read_places(saved(text))


def test_the_setting_and_the_option_name_the_sites_of_a_run(
    saved, today, configure, providers, tidings, stored, home_path
):
    configure('sites_file = "../sites.csv"', providers.settings)
    saved(CLEAN)
    today("2021-07-12")
    tidings("run")
    assert {row["site"] for row in stored()} == {"São Paulo", "Oslo"}
    configure(providers.settings)
    tidings("run", "--sites", saved("name,lat,lon\nLima,-12.05,-77.04\n"))
    assert {row["site"] for row in stored()} >= {"Lima"}


def test_names_and_minutes_keep_their_marks(saved):
    places = read_places(saved("name,lat,lon\n's-Hertogenbosch,51°42',5°18'\n# a remark\n#1 Dam,'-3.5,'4\n"))
    assert [place.name for place in places] == ["'s-Hertogenbosch", "#1 Dam"]
    assert [place.point for place in places] == [pytest.approx((51.7, 5.3)), (-3.5, 4)]
