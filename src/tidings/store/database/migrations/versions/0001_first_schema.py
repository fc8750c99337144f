"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

# No other revision that has this site and lead takes precedence.
_COMES_FIRST = """NOT EXISTS (
    SELECT 1 FROM revisions o
    JOIN forecasts g ON g.sst_month = o.sst_month AND g.site = f.site AND g.lead = f.lead
        AND g.revision = o.revision
    WHERE o.sst_month = f.sst_month {among} AND o.precedence < r.precedence)"""
_VIEW = f"""
CREATE VIEW forecast_view AS
SELECT f.site, f.sst_month, f.lead, f.season, f.opportunity, f.p_warm, f.p_below, f.p_near, f.p_above,
    f.departure, f.sd, f.trend, f.ocean, f.trend_sd, f.normal_sd,
    COALESCE(f.temperature, n.temperature + f.departure) AS temperature, v.observed,
    r.model, r.kind, f.revision, r.issued_at, r.in_training, r.withheld, m.normal, f.centre, f.cell,
    {_COMES_FIRST.format(among="")} AS of_record,
    {_COMES_FIRST.format(among="AND o.model = r.model")} AS of_record_in_model
FROM forecasts f
LEFT JOIN revisions r ON r.sst_month = f.sst_month AND r.revision = f.revision
LEFT JOIN models m ON m.id = r.model
LEFT JOIN observations v ON v.model = r.model AND v.site = f.site AND v.centre = f.centre
LEFT JOIN normals n ON n.site = f.site AND n.centre = SUBSTR(f.centre, 6, 2)
"""


def upgrade() -> None:
    op.create_table(
        "deliveries",
        sa.Column("sst_month", sa.String(length=7), nullable=False),
        sa.Column("recipient", sa.Text(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("sst_month", "recipient"),
    )
    op.create_table(
        "models",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("recipe", sa.Text(), nullable=False),
        sa.Column("trained_until", sa.String(length=7), nullable=False),
        sa.Column("normal", sa.Text(), nullable=False),
        sa.Column("starter", sa.Boolean(), nullable=False),
        sa.Column("added_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("in_service", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "runs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("finished_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "sites",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("lat", sa.Double(), nullable=True),
        sa.Column("lon", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "sst_months",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("month", sa.String(length=7), nullable=False),
        sa.Column("digest", sa.String(length=64), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("products", sa.Text(), nullable=False),
        sa.Column("fallback", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("month", "digest"),
    )
    op.create_table(
        "normals",
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("centre", sa.String(length=2), nullable=False),
        sa.Column("temperature", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["site"], ["sites.name"]),
        sa.PrimaryKeyConstraint("site", "centre"),
    )
    op.create_table(
        "observations",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("centre", sa.String(length=7), nullable=False),
        sa.Column("observed", sa.Double(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["model"], ["models.id"]),
        sa.ForeignKeyConstraint(["site"], ["sites.name"]),
        sa.PrimaryKeyConstraint("model", "site", "centre"),
    )
    op.create_table(
        "revisions",
        sa.Column("sst_month", sa.String(length=7), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("sst_id", sa.Integer(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("kind", sa.String(length=8), nullable=False),
        sa.Column("in_training", sa.Boolean(), nullable=False),
        sa.Column("trial", sa.Boolean(), nullable=False),
        sa.Column("precedence", sa.Integer(), nullable=False),
        sa.Column("withheld", sa.Text(), nullable=True),
        sa.Column("issued_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("grid", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["model"], ["models.id"]),
        sa.ForeignKeyConstraint(["sst_id"], ["sst_months.id"]),
        sa.PrimaryKeyConstraint("sst_month", "revision"),
        sa.UniqueConstraint("sst_id", "model"),
    )
    op.create_table(
        "forecasts",
        sa.Column("sst_month", sa.String(length=7), nullable=False),
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("lead", sa.Integer(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("season", sa.Text(), nullable=False),
        sa.Column("centre", sa.String(length=7), nullable=False),
        sa.Column("cell", sa.Text(), nullable=False),
        sa.Column("opportunity", sa.Boolean(), nullable=False),
        sa.Column("p_warm", sa.Double(), nullable=False),
        sa.Column("p_below", sa.Double(), nullable=False),
        sa.Column("p_near", sa.Double(), nullable=False),
        sa.Column("p_above", sa.Double(), nullable=False),
        sa.Column("departure", sa.Double(), nullable=False),
        sa.Column("sd", sa.Double(), nullable=False),
        sa.Column("trend", sa.Double(), nullable=False),
        sa.Column("ocean", sa.Double(), nullable=False),
        sa.Column("trend_sd", sa.Double(), nullable=False),
        sa.Column("normal_sd", sa.Double(), nullable=False),
        sa.Column("temperature", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["site"], ["sites.name"]),
        sa.ForeignKeyConstraint(["sst_month", "revision"], ["revisions.sst_month", "revisions.revision"]),
        sa.PrimaryKeyConstraint("sst_month", "site", "lead", "revision"),
    )
    op.create_index("forecasts_by_site", "forecasts", ["site", "sst_month", "lead", "revision"], unique=False)
    op.execute(_VIEW)
