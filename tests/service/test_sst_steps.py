"""An SST map that cannot follow from the month before, from the poll to the mailbox."""

import pytest

from tests import world
from tidings.concepts.months import Month
from tidings.service.polling import poll
from tidings.store.home import Home


@pytest.fixture
def serve(service, providers, today):
    """Poll on the 16th after the month `last`. Each keyword names a month, and warms its whole map."""

    def poll_with(last="2021-06", **warming):
        def source(months, fine):
            dataset = world.sst_dataset(months, fine=fine)
            for at, month in enumerate(months):
                dataset.sst.values[at] += warming.get(month.name.split()[0].lower(), 0)
            return dataset

        providers.source, providers.last = source, Month.parse(last)
        today(f"{providers.last.plus(1)}-16")
        return poll(Home())

    return poll_with


@pytest.fixture
def states(stored):
    def of_month(month):
        return [row["state"] for row in stored("--all", "--from", month, "--to", month, "--lead", 3)]

    return of_month


def mailed(mail):
    return [message["Subject"].split(" for ")[1][:3] for message in mail.to("reader@example.org")]


@pytest.mark.parametrize("step", [0.8, -0.4])
def test_a_step_is_held_and_the_mended_map_is_issued(serve, states, mail, tidings, step):
    serve("2021-05")
    serve(june=step)
    assert states("2021-06") == ["held"] and mailed(mail) == ["Jul"]
    assert "than in the map of 2021-05" in mail.to("ops@example.org")[0].get_content()
    serve()
    assert states("2021-06") == ["held", "issued"] and mailed(mail) == ["Jul", "Aug"]
    tidings("status")


def test_a_step_that_is_released_is_mailed_and_vouches_for_the_next_month(serve, states, mail, tidings):
    serve(june=0.4)
    tidings("release", "2021-06")
    serve(june=0.4)
    serve("2021-07", june=0.4, july=0.4)
    assert states("2021-07") == ["issued"] and mailed(mail)[-2:] == ["Aug", "Sep"]


@pytest.mark.parametrize(("july", "state"), [(0.8, "held"), (0, "issued")])
def test_a_held_month_is_a_gap(serve, states, july, state):
    serve(june=0.8)
    serve("2021-07", june=0.8, july=july)
    assert states("2021-07") == [state]


def test_a_withdrawn_month_is_a_gap(serve, states, tidings):
    serve(june=0.8)
    tidings("release", "2021-06")
    tidings("withdraw", "2021-06", "--reason", "Too warm after all")
    serve("2021-07", june=0.8)
    assert states("2021-07") == ["issued"]


def test_a_revision_far_from_its_map_is_held_and_the_forecast_stands(serve, states, mail, stored):
    serve()
    serve(june=0.5)
    assert states("2021-06") == ["issued", "held"] and mailed(mail) == ["Aug"]
    assert {row["revision"] for row in stored("--from", "2021-06")} == {1}
    assert "than in the map that it revises" in mail.to("ops@example.org")[0].get_content()


def test_a_new_home_compares_its_first_month_with_the_sources_earlier_ones(tidings, states, tmp_path):
    dataset = world.sst_dataset(world.span("2021-04", "2021-06"))
    dataset.sst.values[-1] += 0.8
    dataset.to_netcdf(tmp_path / "sst.nc")
    tidings("run", "--sst", tmp_path / "sst.nc")
    assert states("2021-06") == ["held"]


def test_a_backfill_holds_the_step_alone(tidings, stored, tmp_path):
    dataset = world.sst_dataset(world.span("2021-01", "2021-06"))
    dataset.sst.values[2] += 0.8
    dataset.to_netcdf(tmp_path / "sst.nc")
    tidings("backfill", "2021-01", "2021-06", "--sst", tmp_path / "sst.nc")
    assert [row["sst_month"] for row in stored("--lead", 3) if row["state"] == "held"] == ["2021-03"]
