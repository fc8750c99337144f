"""States of revisions, predictands, windows, and the land's part of a forecast.

What schema 0001 held reads as temperature, in three-month seasons, from SST alone. The next revision makes
the views.
"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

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
