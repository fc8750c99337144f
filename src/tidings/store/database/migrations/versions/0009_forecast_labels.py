"""A smaller store of forecasts: their labels are kept once, and `forecasts` becomes a view."""

from importlib import import_module

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

_KEY = ("predictand", "window", "sst_month", "site", "lead", "revision")
_LABELS = ("cell", "station", "area", "units")
_OPTIONAL_NUMBERS = ("p_warm", "p_below", "p_near", "p_above", "temperature", "percent_of_normal")
_NUMBERS = (
    "departure", "sd", "trend", "ocean", "trend_sd", "normal_sd", "land", "guidance",
    *(f"q{percent}" for percent in range(10, 100, 10)), "lower_tercile", "upper_tercile", "normal_value",
)  # fmt: skip
_HAS_THIS_LABEL = """l.site = f.site AND l.cell = f.cell AND l.units = f.units
    AND COALESCE(l.station, '') = COALESCE(f.station, '') AND COALESCE(l.area, '') = COALESCE(f.area, '')"""
# Those of a large home: its rows, and how many share each leading part of an index. Without statistics SQLite
# would read every site's forecasts to find one site's. Fixed ones are as its manual advises for ANALYZE.
_STATISTICS = """INSERT INTO sqlite_stat1 VALUES
    ('forecast_values', 'forecast_values', '1000000 500000 250000 3000 5 1 1'),
    ('forecast_values', 'forecast_values_by_site', '1000000 1600 800 400 5 1 1 noskipscan')"""


def _required(kind: sa.types.TypeEngine, *names: str) -> list[sa.Column]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _create_tables() -> list[str]:
    """Returns the columns of `forecast_values` that are copied."""
    month = sa.String(7)
    op.create_table(
        "forecast_labels",
        sa.Column("id", sa.Integer(), primary_key=True),
        *_required(sa.Text(), "site", "cell"),
        sa.Column("station", sa.Text()),
        sa.Column("area", sa.Text()),
        *_required(sa.Text(), "units"),
        sa.ForeignKeyConstraint(["site"], ["sites.name"]),
    )
    of_revision = ["sst_month", "predictand", "revision"]
    values = op.create_table(
        "forecast_values",
        *_required(sa.Text(), "predictand", "site", "season"),
        *_required(sa.Integer(), "window", "lead", "revision", "label"),
        *_required(month, "sst_month", "centre"),
        *_required(sa.Boolean(), "opportunity", "has_signal", "dry_season"),
        *_required(sa.Double(), *_NUMBERS),
        *(sa.Column(name, sa.Double()) for name in _OPTIONAL_NUMBERS),
        sa.Column("observed_to", month),
        sa.Column("guided_by", sa.Text()),
        sa.ForeignKeyConstraint(["site"], ["sites.name"]),
        sa.ForeignKeyConstraint(of_revision, [f"revisions.{name}" for name in of_revision]),
        sa.PrimaryKeyConstraint(*_KEY),
        sqlite_with_rowid=False,
    )
    op.create_index(
        "forecast_values_by_site",
        "forecast_values",
        ["site", "predictand", "window", "sst_month", "lead", "revision"],
    )
    return [column.name for column in values.c if column.name != "label"]


def _listed(names: tuple[str, ...] | list[str], prefix: str = "") -> str:
    return ", ".join(f'{prefix}"{name}"' for name in names)


def upgrade() -> None:
    for view in ("forecast_view", "all_forecasts_view"):
        op.execute(f"DROP VIEW IF EXISTS {view}")
    in_their_order = [column["name"] for column in sa.inspect(op.get_bind()).get_columns("forecasts")]
    copied = _create_tables()
    labels = _listed(["site", *_LABELS])
    op.execute(f"INSERT INTO forecast_labels ({labels}) SELECT DISTINCT {labels} FROM forecasts")
    op.execute(
        f"INSERT INTO forecast_values ({_listed(copied)}, label) SELECT {_listed(copied, 'f.')}, l.id "
        f"FROM forecasts f JOIN forecast_labels l ON {_HAS_THIS_LABEL} ORDER BY {_listed(_KEY, 'f.')}"
    )
    op.drop_table("forecasts")
    columns = ", ".join(f'{"l" if name in _LABELS else "f"}."{name}"' for name in in_their_order)
    op.execute(
        f"CREATE VIEW forecasts AS SELECT {columns} "
        "FROM forecast_values f LEFT JOIN forecast_labels l ON l.id = f.label"
    )
    earlier = import_module("tidings.store.database.migrations.versions.0006_stations")
    # The subqueries ask only whether a row exists, which an index of the table can answer.
    op.execute(
        earlier._ALL_FORECASTS_VIEW.replace("forecasts g", "forecast_values g").replace(
            "AS temperature_q90", "AS temperature_q90, f.guidance, f.guided_by"
        )
    )
    op.execute(earlier._FORECAST_VIEW)
    if op.get_bind().dialect.name == "sqlite":
        op.execute("ANALYZE sqlite_master")  # makes the table of statistics, and measures nothing
        op.execute(_STATISTICS)
