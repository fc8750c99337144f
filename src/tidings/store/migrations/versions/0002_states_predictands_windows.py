"""States of revisions, predictands, windows, and the land's part of a forecast.

What schema 0001 held reads as temperature, in three-month seasons, from SST alone.
"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

# No other revision with a row for this site and period is among those described.
_NO_OTHER = """NOT EXISTS (
    SELECT 1 FROM revisions o
    JOIN forecasts g ON g.sst_month = o.sst_month AND g.site = f.site AND g.predictand = o.predictand
        AND g."window" = f."window" AND g.lead = f.lead AND g.revision = o.revision
    WHERE o.sst_month = f.sst_month AND o.predictand = f.predictand AND {})"""
_COMES_FIRST = _NO_OTHER.format("o.precedence < r.precedence")
_COMES_FIRST_IN_MODEL = _NO_OTHER.format("o.model = r.model AND o.precedence < r.precedence")
_IS_NEWEST = _NO_OTHER.format("o.state = 'issued' AND o.revision > r.revision")
_STANDS_IN = """(r.state = 'trial' AND (f.site, f.predictand) NOT IN (
    SELECT s.name, p.predictand FROM sites s, (SELECT DISTINCT predictand FROM models) p
    WHERE EXISTS (
        SELECT 1 FROM forecasts g
        JOIN revisions o
            ON o.sst_month = g.sst_month AND o.predictand = g.predictand AND o.revision = g.revision
        WHERE g.site = s.name AND g.predictand = p.predictand AND NOT o.trial)))"""
_ALL_FORECASTS_VIEW = f"""
CREATE VIEW all_forecasts_view AS
SELECT f.site, f.sst_month, f.lead, f.season, f.opportunity, f.p_warm, f.p_below, f.p_near, f.p_above,
    f.departure, f.sd, f.trend, f.ocean, f.trend_sd, f.normal_sd,
    COALESCE(f.temperature, n.temperature + f.departure) AS temperature, v.observed,
    r.model, r.kind, f.revision, r.issued_at, r.in_training, r.withheld, m.normal, f.centre, f.cell,
    ((r.state = 'issued' OR {_STANDS_IN}) AND {_COMES_FIRST}) AS of_record,
    (r.state IN ('issued', 'trial') AND {_COMES_FIRST_IN_MODEL}) AS of_record_in_model,
    r.state, r.reason, (r.state = 'issued' AND {_IS_NEWEST}) AS is_current,
    f.predictand, f."window", f.land, f.observed_to,
    ((r.state IN ('issued', 'held') OR {_STANDS_IN}) AND {_COMES_FIRST}) AS listed,
    (r.state <> 'withdrawn' AND {_COMES_FIRST_IN_MODEL}) AS listed_in_model
FROM forecasts f
LEFT JOIN revisions r ON r.sst_month = f.sst_month AND r.predictand = f.predictand AND r.revision = f.revision
LEFT JOIN models m ON m.id = r.model
LEFT JOIN observations v
    ON v.model = r.model AND v.site = f.site AND v."window" = f."window" AND v.centre = f.centre
LEFT JOIN normals n ON f.predictand = 'temperature'
    AND n.site = f.site AND n."window" = f."window" AND n.centre = SUBSTR(f.centre, 6, 2)
"""
_FORECAST_VIEW = """
CREATE VIEW forecast_view AS
SELECT * FROM all_forecasts_view WHERE predictand = 'temperature' AND "window" = 3
"""
# A trial of a model that then went into service was sent to readers. Another SST product never was.
_WAS_TRIAL = """(COALESCE(withheld, '') LIKE 'the input is %'
    OR (trial AND model NOT IN (SELECT id FROM models WHERE in_service)))"""
# As tidings.store.standing orders the revisions of a month.
_PRECEDENCE = """
UPDATE revisions SET precedence = 1000000 * (
        CASE state WHEN 'issued' THEN 0 WHEN 'trial' THEN 6 ELSE 9 END
        + CASE WHEN kind = 'live' THEN 0 WHEN in_training THEN 2 ELSE 1 END)
    + CASE WHEN kind = 'live' THEN revision ELSE 100000 - revision END
"""
_MEASURES = (
    "p_warm",
    "p_below",
    "p_near",
    "p_above",
    "departure",
    "sd",
    "trend",
    "ocean",
    "trend_sd",
    "normal_sd",
)
# The tables whose keys change, parents first, and the values of their new or changed columns.
_REBUILT = {
    "revisions": {
        "predictand": "'temperature'",
        "trial": _WAS_TRIAL,
        "state": f"CASE WHEN {_WAS_TRIAL} THEN 'trial' ELSE 'issued' END",
    },
    "forecasts": {"predictand": "'temperature'", "window": "3", "land": "0"},
    "observations": {"window": "3"},
    "normals": {"window": "3"},
    "deliveries": {"predictand": "'temperature'"},
}


def _required(kind: sa.types.TypeEngine, *names: str) -> list[sa.Column]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _create_tables() -> None:
    text, whole, real, month = sa.Text(), sa.Integer(), sa.Double[float](), sa.String(7)
    moment = sa.DateTime(timezone=True)
    op.create_table(
        "revisions",
        *_required(month, "sst_month"),
        *_required(whole, "revision", "sst_id"),
        *_required(text, "model"),
        *_required(sa.String(8), "kind"),
        *_required(sa.Boolean(), "in_training", "trial"),
        *_required(whole, "precedence"),
        sa.Column("withheld", text),
        *_required(moment, "issued_at"),
        *_required(text, "grid", "predictand", "state"),
        sa.Column("recent", text),
        sa.Column("reason", text),
        sa.Column("changed_at", moment),
        sa.ForeignKeyConstraint(["model"], ["models.id"]),
        sa.ForeignKeyConstraint(["sst_id"], ["sst_months.id"]),
        sa.PrimaryKeyConstraint("sst_month", "predictand", "revision"),
    )
    of_revision = ["sst_month", "predictand", "revision"]
    op.create_table(
        "forecasts",
        *_required(month, "sst_month"),
        *_required(text, "site"),
        *_required(whole, "lead", "revision"),
        *_required(text, "season"),
        *_required(month, "centre"),
        *_required(text, "cell"),
        *_required(sa.Boolean(), "opportunity"),
        *_required(real, *_MEASURES),
        sa.Column("temperature", real),
        *_required(text, "predictand"),
        *_required(whole, "window"),
        *_required(real, "land"),
        sa.Column("observed_to", month),
        sa.ForeignKeyConstraint(["site"], ["sites.name"]),
        sa.ForeignKeyConstraint(of_revision, [f"revisions.{name}" for name in of_revision]),
        sa.PrimaryKeyConstraint("predictand", "window", "sst_month", "site", "lead", "revision"),
    )
    op.create_index(
        "forecasts_by_site", "forecasts", ["site", "predictand", "window", "sst_month", "lead", "revision"]
    )
    op.create_table(
        "observations",
        *_required(text, "model", "site"),
        *_required(month, "centre"),
        *_required(real, "observed"),
        *_required(text, "source"),
        *_required(moment, "updated_at"),
        *_required(whole, "window"),
        sa.ForeignKeyConstraint(["model"], ["models.id"]),
        sa.ForeignKeyConstraint(["site"], ["sites.name"]),
        sa.PrimaryKeyConstraint("model", "site", "window", "centre"),
    )
    op.create_table(
        "normals",
        *_required(text, "site"),
        *_required(sa.String(2), "centre"),
        *_required(real, "temperature"),
        *_required(whole, "window"),
        sa.ForeignKeyConstraint(["site"], ["sites.name"]),
        sa.PrimaryKeyConstraint("site", "window", "centre"),
    )
    op.create_table(
        "deliveries",
        *_required(month, "sst_month"),
        *_required(text, "recipient"),
        *_required(whole, "revision"),
        *_required(text, "state"),
        *_required(whole, "attempts"),
        *_required(text, "detail"),
        *_required(moment, "updated_at"),
        *_required(text, "predictand"),
        sa.PrimaryKeyConstraint("sst_month", "predictand", "recipient"),
    )


def upgrade() -> None:
    op.execute("DROP VIEW forecast_view")
    op.add_column("models", sa.Column("predictand", sa.Text(), nullable=False, server_default="temperature"))
    op.add_column("runs", sa.Column("subject", sa.Text(), nullable=False, server_default=""))
    inspector = sa.inspect(op.get_bind())
    columns = {table: [column["name"] for column in inspector.get_columns(table)] for table in _REBUILT}
    for table in reversed(_REBUILT):
        op.execute(f"CREATE TEMPORARY TABLE old_{table} AS SELECT * FROM {table}")
        op.drop_table(table)
    _create_tables()
    for table, changed in _REBUILT.items():
        values = {name: f'"{name}"' for name in columns[table]} | changed
        names = ", ".join(f'"{name}"' for name in values)
        op.execute(f"INSERT INTO {table} ({names}) SELECT {', '.join(values.values())} FROM old_{table}")
        op.execute(f"DROP TABLE old_{table}")
    op.execute(
        "UPDATE revisions SET state = 'withdrawn', reason = 'its SST was dated in the future' "
        "WHERE sst_month > SUBSTR(CAST(issued_at AS TEXT), 1, 7)"
    )
    op.execute(_PRECEDENCE)
    op.execute(_ALL_FORECASTS_VIEW)
    op.execute(_FORECAST_VIEW)
