"""The RMSE that Rasp et al. 2020 report for ERA5 at 5.625° in 2017–2018. Quoted, never computed here."""

from typing import NamedTuple

from tidings.weatherbench.clock import DAY
from tidings.weatherbench.truth import Truth

SOURCE = "Rasp et al. 2020: ERA5, 5.625°, 2017–2018"
LEADS = (3 * DAY, 5 * DAY)


class Published(NamedTuple):
    """`rmse` has a figure for each of LEADS."""

    field: str
    units: str
    rmse: dict[str, tuple[float, float]]


_TABLES: dict[tuple[str, float | None], Published] = {
    ("z", 500): Published(
        "Z500",
        "m²/s²",
        {
            "persistence": (936, 1033),
            "climatology": (1075, 1075),
            "weekly_climatology": (816, 816),
            "linear": (693, 783),
            "cnn": (626, 757),
            "operational IFS": (154, 334),
        },
    ),
    ("t", 850): Published(
        "T850",
        "K",
        {
            "persistence": (4.23, 4.56),
            "climatology": (5.51, 5.51),
            "weekly_climatology": (3.50, 3.50),
            "linear": (3.19, 3.44),
            "cnn": (2.87, 3.37),
            "operational IFS": (1.36, 2.03),
        },
    ),
}


def published_for(truth: Truth) -> Published | None:
    variable = truth.variable.lower()
    key = {"z500": ("z", 500), "t850": ("t", 850)}.get(variable, (variable, truth.level))
    return None if truth.series.clock.monthly else _TABLES.get(key)
