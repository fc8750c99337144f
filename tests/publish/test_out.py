"""Every --out follows its extension, or refuses it."""

import pytest

PNG = b"\x89PNG"
NETCDF = (b"CDF", b"\x89HDF")
CSV = "\N{BYTE ORDER MARK}".encode()
YEARS = "--from 2000-01 --to 2000-12"


@pytest.fixture
def write(tidings, demo_home, stored, tmp_path):
    table = tmp_path / "series.csv"
    table.write_text("month,Voi\n1990-01,20.5\n1990-02,21.5\n")
    month = stored("--home", demo_home)[-1]["sst_month"]

    def run(command, name, fails=False):
        words = [word.format(table=table, month=month) for word in command.split()]
        return tidings(*words, "--home", demo_home, "--out", tmp_path / name, fails=fails)

    return run


@pytest.mark.parametrize(
    ("command", "name", "start"),
    [
        ("forecasts", "a.CSV", CSV),
        ("forecasts", "a.json", b"[\n{"),
        ("forecasts", "a.xlsx", b"PK"),
        ("forecasts", "a.tsv", b"xmlns:cpt"),
        ("forecasts --format cpt", "a.txt", b"xmlns:cpt"),
        ("forecasts --format csv", "a", CSV),
        ("forecasts --format json", "a.tmp", b"[\n{"),
        ("skill", "a.json", b"["),
        ("skill", "a.png", PNG),
        ("inspect {table}", "a.csv", b"month,Voi\n1990-01,20.5\n"),
        ("inspect {table}", "a.txt", b"File:"),
        ("map", "a.nc", NETCDF),
        ("explain Seattle {month}", "a.nc", NETCDF),
        ("bulletin", "a.html", (b"<!doctype html", b"<!DOCTYPE html")),
    ],
)
def test_a_file_holds_what_its_name_says(write, tmp_path, command, name, start):
    write(command, name)
    assert (tmp_path / name).read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("command", "name", "allowed"),
    [
        ("forecasts --format csv", "a.xlsx", ".csv for --format csv"),
        ("forecasts --format csv", "a.tsv", ".csv for --format csv"),
        ("forecasts --format xlsx", "a.xls", ".xlsx for --format xlsx"),
        ("forecasts", "a.nc", ".txt, .csv, .json, .xlsx, .tsv or .cpt"),
        ("skill --format csv", "a.png", ".csv for --format csv"),
        ("skill", "a.tsv", ".txt, .csv, .json, .xlsx or .png"),
        ("inspect {table}", "a.xlsx", ".txt or .csv"),
        ("backtest --sst {table} --observed {table}", "a.tsv", ".txt, .csv, .json or .xlsx"),
        ("backtest --sst {table} --observed {table} --format json", "a.csv", ".json for --format json"),
        (f"hindcast {YEARS} --sst {{table}} --observed {{table}}", "a.tsv", ".csv or .nc"),
        ("map", "a.jpg", ".png, .nc or .tsv"),
        ("explain Seattle {month}", "a.csv", ".png or .nc"),
        ("explain Seattle {month} --format nc", "a.png", ".nc for --format nc"),
        ("bulletin", "a.docx", ".html, .htm or .pdf"),
    ],
)
def test_any_other_name_is_refused(write, tmp_path, command, name, allowed):
    assert f"must end in {allowed}." in write(command, name, fails=True).err
    assert not (tmp_path / name).exists()
