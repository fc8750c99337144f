"""The tables, as docs/database.md describes them. A change here needs a migration."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    Boolean,
    Column,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    MetaData,
    String,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
)  # fmt: skip

from tidings.forecast.site_forecast import DECILES

HEAD = "0009"
CHANCES = ("p_warm", "p_below", "p_near", "p_above")
EDGES = (*DECILES, "lower_tercile", "upper_tercile", "normal_value")
MEASURES = (
    "departure",
    "sd",
    "trend",
    "ocean",
    "trend_sd",
    "normal_sd",
)


class Moment(TypeDecorator[datetime]):
    """A time in UTC. SQLite drops the zone, and PostgreSQL answers in the session's."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


def _required(name: str, *details: Any) -> Column[Any]:
    return Column(name, *details, nullable=False)


def _key(name: str, *details: Any) -> Column[Any]:
    return Column(name, *details, primary_key=True)


YEAR_MONTH = String(7)
metadata = MetaData()

sst_months = Table(
    "sst_months",
    metadata,
    _key("id", Integer),
    _required("month", YEAR_MONTH),
    _required("digest", String(64)),
    _required("source", Text),
    _required("products", Text),
    _required("fallback", Boolean),
    UniqueConstraint("month", "digest"),
)
models = Table(
    "models",
    metadata,
    _key("id", Text),
    _required("name", Text),
    _required("recipe", Text),
    _required("trained_until", YEAR_MONTH),
    _required("normal", Text),
    _required("starter", Boolean),
    _required("added_at", Moment),
    _required("in_service", Boolean),
    _required("predictand", Text),
)
revisions = Table(
    "revisions",
    metadata,
    _key("sst_month", YEAR_MONTH),
    _key("predictand", Text),
    _key("revision", Integer),
    _required("sst_id", Integer, ForeignKey("sst_months.id")),
    _required("model", Text, ForeignKey("models.id")),
    _required("kind", String(8)),
    _required("in_training", Boolean),
    _required("trial", Boolean),
    _required("precedence", Integer),
    Column("withheld", Text),
    _required("issued_at", Moment),
    _required("grid", Text),
    _required("state", Text),
    Column("recent", Text),
    Column("reason", Text),
    Column("changed_at", Moment),
    Column("reason_code", Text),
    Column("withheld_code", Text),
    Column("guidance", Text),
)
sites = Table(
    "sites",
    metadata,
    _key("name", Text),
    Column("lat", Double),
    Column("lon", Double),
    Column("country", Text),
    Column("station", Text),
    Column("members", Text),
)
normals = Table(
    "normals",
    metadata,
    _key("site", Text, ForeignKey("sites.name")),
    _key("window", Integer),
    _key("centre", String(2)),
    _required("temperature", Double),
)
# What a site's forecasts are for. These words would take a quarter of the space if each forecast held them.
forecast_labels = Table(
    "forecast_labels",
    metadata,
    _key("id", Integer),
    _required("site", Text, ForeignKey("sites.name")),
    _required("cell", Text),
    Column("station", Text),
    Column("area", Text),
    _required("units", Text),
)
forecast_values = Table(
    "forecast_values",
    metadata,
    _key("predictand", Text),
    _key("window", Integer),
    _key("sst_month", YEAR_MONTH),
    _key("site", Text, ForeignKey("sites.name")),
    _key("lead", Integer),
    _key("revision", Integer),
    # No foreign key: without an index of its own, it would make each deletion of a label read every forecast.
    _required("label", Integer),
    _required("season", Text),
    _required("centre", YEAR_MONTH),
    _required("opportunity", Boolean),
    _required("has_signal", Boolean),
    _required("dry_season", Boolean),
    *(Column(name, Double) for name in (*CHANCES, "temperature", "percent_of_normal")),
    *(_required(name, Double) for name in (*MEASURES, "land", "guidance", *EDGES)),
    Column("observed_to", YEAR_MONTH),
    Column("guided_by", Text),
    ForeignKeyConstraint(["sst_month", "predictand", "revision"], revisions.primary_key.columns.values()),
    Index("forecast_values_by_site", "site", "predictand", "window", "sst_month", "lead", "revision"),
    sqlite_with_rowid=False,
)
observations = Table(
    "observations",
    metadata,
    _key("model", Text, ForeignKey("models.id")),
    _key("site", Text, ForeignKey("sites.name")),
    _key("window", Integer),
    _key("centre", YEAR_MONTH),
    _required("observed", Double),
    _required("source", Text),
    _required("updated_at", Moment),
)
# The id of a large group's mean is too long for an index, so `station` is in none.
station_observations = Table(
    "station_observations",
    metadata,
    _key("id", Integer),
    _required("site", Text, ForeignKey("sites.name")),
    _required("predictand", Text),
    _required("window", Integer),
    _required("centre", YEAR_MONTH),
    _required("station", Text),
    _required("observed", Double),
    _required("updated_at", Moment),
    Index("station_observations_by_site", "site", "predictand", "window", "centre"),
)
runs = Table(
    "runs",
    metadata,
    _key("id", Integer),
    _required("job", Text),
    _required("subject", Text),
    _required("started_at", Moment),
    Column("finished_at", Moment),
    _required("outcome", Text),
    _required("detail", Text),
    Column("result", Text),
)
events = Table(
    "events",
    metadata,
    _key("id", Integer),
    _required("sst_month", YEAR_MONTH),
    _required("predictand", Text),
    _required("kind", Text),
    _required("revision", Integer),
    _required("at", Moment),
    Column("replaces", Integer),
    Column("reason", Text),
    Column("change", Double),
    Index("events_by_month", "sst_month"),
)
rejected_months = Table(
    "rejected_months",
    metadata,
    _key("predictand", Text),
    _key("month", YEAR_MONTH),
    _required("product", Text),
    _required("fault", Text),
    _required("cause", Text),
)
deliveries = Table(
    "deliveries",
    metadata,
    _key("sst_month", YEAR_MONTH),
    _key("predictand", Text),
    _key("recipient", Text),
    _required("revision", Integer),
    _required("state", Text),
    _required("attempts", Integer),
    _required("detail", Text),
    _required("updated_at", Moment),
)

trigger_checks = Table(
    "trigger_checks",
    metadata,
    _key("trigger", Text),
    _key("rule", Text),
    _key("sst_month", YEAR_MONTH),
    _key("revision", Integer),
    _required("period", Text),
    _required("checked_at", Moment),
    _required("fired", Boolean),
    Column("problem", Text),
    *(Column(name, Text) for name in ("site", "forecast_for", "in_words")),
    *(Column(name, Double) for name in ("threshold", "chance", "usual_chance", "baseline_chance")),
)
trigger_deliveries = Table(
    "trigger_deliveries",
    metadata,
    _key("trigger", Text),
    _key("period", Text),
    _key("recipient", Text),
    _required("state", Text),
    _required("detail", Text),
    _required("updated_at", Moment),
    Column("fired", Boolean),
    Column("predictand", Text),
    Column("sst_month", YEAR_MONTH),
    Column("revision", Integer),
)
backtests = Table(
    "backtests",
    metadata,
    _key("rule", Text),
    _required("made_at", Moment),
    _required("content", Text),
)
# The migrations define the views. This one is a forecast's values with its label.
forecasts = Table(
    "forecasts",
    MetaData(),
    *(Column(column.name, column.type) for column in forecast_values.c if column.name != "label"),
    *(Column(name, Text) for name in ("cell", "station", "area", "units")),
)
# A forecast with its revision and its outcome. `forecast_view` is the part that is three-month temperature.
all_forecasts_view = Table(
    "all_forecasts_view",
    MetaData(),
    *(Column(name, Text) for name in ("site", "sst_month")),
    Column("lead", Integer),
    Column("season", Text),
    Column("opportunity", Boolean),
    *(Column(name, Double) for name in (*CHANCES, *MEASURES, "temperature", "observed")),
    *(Column(name, Text) for name in ("model", "kind")),
    Column("revision", Integer),
    Column("issued_at", Moment),
    Column("in_training", Boolean),
    *(Column(name, Text) for name in ("withheld", "normal", "centre", "cell")),
    *(Column(name, Boolean) for name in ("of_record", "of_record_in_model")),
    *(Column(name, Text) for name in ("state", "reason")),
    Column("is_current", Boolean),
    Column("predictand", Text),
    Column("window", Integer),
    Column("land", Double),
    Column("observed_to", Text),
    *(Column(name, Boolean) for name in ("listed", "listed_in_model")),
    *(Column(name, Double) for name in (*EDGES, "percent_of_normal")),
    Column("dry_season", Boolean),
    Column("units", Text),
    *(Column(name, Boolean) for name in ("shown", "shown_in_model")),
    *(Column(name, Text) for name in ("station", "area")),
    Column("has_signal", Boolean),
    *(Column(name, Double) for name in ("temperature_q10", "temperature_q90", "guidance")),
    Column("guided_by", Text),
)
