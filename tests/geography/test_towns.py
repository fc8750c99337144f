import numpy as np
import pytest

from tidings import api
from tidings.geography import outlines, surroundings, towns


@pytest.mark.parametrize(
    ("typed", "label"),
    [
        ("NAIROBI ", "Nairobi, Kenya"),
        ("Madrid", "Madrid, Spain"),
        ("madrid,colombia", "Madrid, Colombia"),
        ("Paris France", "Paris, France"),
        ("London (Canada)", "London, Canada"),
        ("Birmingham, UK", "Birmingham, United Kingdom"),
        ("Portland, ME", "Portland, Maine, United States"),
        ("Springfield, Illinois, USA", "Springfield, Illinois, United States"),
        ("sao paulo", "São Paulo, Brazil"),
        ("Lodz", "Łódź, Poland"),
        ("tromso", "Tromsø, Norway"),
        ("Bombay", "Mumbai, India"),
        ("München", "Munich, Germany"),
        ("Москва", "Moscow, Russia"),
        ("New York", "New York City, New York, United States"),
        ("Vaduz", "Vaduz, Liechtenstein"),
        ("Bali, Indonesia", "Bali, Indonesia"),
        ("California", "California, United States"),
        ("Scotland", "Scotland, United Kingdom"),
        ("Queensland", "Queensland, Australia"),
        ("Tahiti", "Tahiti, French Polynesia"),
        ("Victoria, BC", "Victoria, Canada"),
        ("Victoria Australia", "Victoria, Australia"),
        ("Calcutta", "Kolkata, India"),
    ],
)
def test_a_name_as_it_is_typed(typed, label):
    assert [town.label for town in towns.meant_by(typed)] == [label]


def test_every_label_leads_back_to_its_town():
    every = towns.within(-90, 90, -180, 180, 10**5)
    assert len(every) > 30_000
    for at in np.random.default_rng(0).choice(len(every), 300):
        assert every[at] in towns.named(every[at].label)


def test_towns_of_like_size_are_listed_and_not_guessed(tidings, sst_record, configure):
    backfill = ["backfill", "2021-01", "2021-01", "--sst", sst_record]
    said = tidings(*backfill, "--site", "Hyderabad", fails=True).err
    assert "Hyderabad, India" in said and "Hyderabad, Pakistan" in said
    assert "Did you mean Nairobi, Kenya?" in tidings(*backfill, "--site", "Nairobbi", fails=True).err
    configure('[[sites]]\nname = "Valencia"')
    assert "Valencia, Venezuela" in tidings(*backfill, fails=True).err


def test_a_towns_own_name_ranks_above_anothers_alias():
    for found in (towns.named("Victoria"), towns.beginning_with("Victoria", 8)):
        names = [town.name for town in found]
        assert set(names[: names.index("Hong Kong")]) == {"Victoria"}
    assert {town.country for town in towns.spelt_like("Bazel, Indonesia", 5)} <= {"IDN"}


def test_a_stored_site_keeps_its_place_though_its_name_has_become_ambiguous(
    tidings, sst_record, configure, stored
):
    tidings("backfill", "2021-01", "2021-01", "--sst", sst_record, "--site", "Ontario=34.06,-117.65")
    configure('[[sites]]\nname = "Ontario"')
    tidings("run", "--month", "2021-02", "--sst", sst_record)
    first, second = stored("--lead", 3)
    assert (first["cell"], first["station"]) == (second["cell"], second["station"])


def test_the_same_names_work_in_every_interface(tidings, sst_record, configure, stored):
    configure('[[sites]]\nname = "Valencia, Spain"')
    tidings("backfill", "2021-01", "2021-01", "--sst", sst_record, "--site", "Nairobi")
    assert {row["site"]: row["cell"][:27] for row in stored()} == {
        "Nairobi": "the 4° cell around 0°N 38°E",
        "Valencia, Spain": "the 4° cell around 40°N 2°W",
    }
    assert "Oslo" in tidings("explain", "Oslo", "2021-01").log
    assert api.place("Oslo").q50.tolist() == [row["q50"] for row in stored("--site", "Oslo")]
    assert len(api.forecasts("Peru", predictand="rainfall")) == 6


@pytest.mark.parametrize(
    ("point", "title"),
    [
        ((-1.3, 36.8), "Near Nairobi, Kenya"),
        ((-6.2, 106.8), "Near Jakarta, Indonesia"),
        ((-18.1, -179.9), "from Nasinu, Fiji"),
        ((-24.5, 133.5), "100 km from Alice Springs, Australia"),
        ((78, -40), "78°N 40°W, Greenland"),
    ],
)
def test_a_position_is_named_after_its_town(point, title):
    assert surroundings.title(point).endswith(title)


@pytest.mark.parametrize(("point", "code"), [((-29.5, 28.2), "LSO"), ((66, -175), "RUS"), ((0, -30), None)])
def test_the_country_at_a_point(point, code):
    assert outlines.country_at(*point) == code
