import re
import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
from matplotlib.image import imread

from tests.weatherbench.generated import rmse, save, save_years, weather
from tidings.weatherbench import baselines, chart


def test_the_table_gives_the_scores_with_intervals_and_counts(benchmark, scores, tmp_path, home_path):
    path = save(weather(), tmp_path / "z.nc")
    table = benchmark(path).out
    assert (home_path / "benchmark.png").is_file()
    for name, expected in scores(path).items():
        line = next(line for line in table.splitlines() if line.startswith(f"{name} "))
        *figures, forecasts, cells = map(float, re.findall(r"-?\d[\d.e-]*", line))
        value, low, high = np.reshape(figures, (3, 3)).T
        assert value == pytest.approx(list(expected.values()), abs=6e-4)
        assert (low < value).all() and (value < high).all()
        assert (forecasts, cells) == (366 if "climatology" in name else 363, 32)


def test_one_year_of_months_has_no_intervals(benchmark, tmp_path):
    out = benchmark(save(weather(step="MS"), tmp_path / "z.nc"), lead="1mo").out
    assert "too short for intervals" in out
    assert "[" not in out


def test_several_leads_are_scored_as_each_is_alone(scores, tmp_path):
    path = save(weather(), tmp_path / "z.nc")
    both = scores(path, lead="5d,72h")
    assert list(both) == ["3d", "5d"]
    for lead, rows in both.items():
        assert rows == {name: pytest.approx(row, abs=1e-6) for name, row in scores(path, lead=lead).items()}


def test_an_undefined_score_is_null(benchmark, scores, tmp_path):
    path = save(xr.full_like(weather(), 280.1), tmp_path / "z.nc")
    assert list(scores(path).values()) == [{"rmse": 0, "mae": 0, "acc": None}] * 5
    assert "undefined" in benchmark(path).out


def test_the_other_definitions(scores, tmp_path):
    maps = weather()
    path, test = save(maps, tmp_path / "z.nc"), maps.sel(time="2016")
    usual, other = scores(path), scores(path, rmse="per-forecast", acc="seasonal")
    each = np.sqrt(
        ((test.shift(time=3) - test) ** 2).weighted(np.cos(np.deg2rad(test.lat))).mean(["lat", "lon"])
    )
    assert other["persistence"]["rmse"] == pytest.approx(float(each.mean()), rel=1e-5)
    assert usual["persistence"]["rmse"] == pytest.approx(rmse(test.shift(time=3), test), rel=1e-5)
    assert usual["weekly_climatology"]["acc"] > 0.3
    assert other["weekly_climatology"]["acc"] is None


@pytest.mark.parametrize(
    ("variable", "stem", "row"),
    [
        ("z", "geopotential", r"persistence \(published\) +936 +1033"),
        ("t", "temperature_850hPa", r"weekly_climatology \(published\) +3.50 +3.50"),
        ("z", "geopotential_1000hPa", None),
        ("t2m", "2m_temperature", None),
    ],
)
def test_published_figures_are_shown_for_z500_and_t850_only(benchmark, tmp_path, variable, stem, row):
    folder = save_years(weather(name=variable), tmp_path / "data", stem)
    out = benchmark(folder, variable=variable, baselines="persistence").out
    assert re.search(row, out) if row else "published" not in out.lower()


def test_the_chart_draws_error_against_lead(benchmark, scores, tmp_path, monkeypatch):
    figures, draw = [], chart.draw
    monkeypatch.setattr(chart, "draw", lambda result: figures.append(draw(result)) or figures[-1])
    path = save(weather(), tmp_path / "z.nc")
    expected = [rows["persistence"]["rmse"] for rows in scores(path, lead="1d,2d,3d").values()]
    assert not figures
    benchmark(path, chart="charts/error.png")
    lines = {line.get_label(): line.get_xydata() for line in figures[0].axes[0].lines}
    np.testing.assert_allclose(lines["persistence"], np.c_[[1, 2, 3], expected])
    assert lines["linear"][:, 0].tolist() == [3]
    assert lines["operational IFS (published)"].tolist() == [[3, 154], [5, 334]]
    assert imread(tmp_path / "charts" / "error.png").std() > 0


def test_help_is_light_and_names_every_baseline():
    command = [sys.executable, "-X", "importtime", "-m", "tidings", "benchmark", "--help"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert all(text in run.stdout for text in (*baselines.NAMES, f"{baselines.MAX_LEARNED_CELLS:,}"))
    assert "tidings.cli" in run.stderr
    assert "weatherbench" not in run.stderr
