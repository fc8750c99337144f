"""Triggers: their checks, what their recipients were told, and their back-tests."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "trigger_checks",
        sa.Column("trigger", sa.Text(), primary_key=True),
        sa.Column("rule", sa.Text(), primary_key=True),
        sa.Column("sst_month", sa.String(7), primary_key=True),
        sa.Column("revision", sa.Integer(), primary_key=True),
        sa.Column("period", sa.Text(), nullable=False),
        sa.Column("checked_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("fired", sa.Boolean(), nullable=False),
        *(sa.Column(name, sa.Text()) for name in ("problem", "site", "forecast_for", "in_words")),
        *(
            sa.Column(name, sa.Double())
            for name in ("threshold", "chance", "usual_chance", "baseline_chance")
        ),
    )
    op.create_table(
        "trigger_deliveries",
        *(sa.Column(name, sa.Text(), primary_key=True) for name in ("trigger", "period", "recipient")),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("state", "detail")),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("fired", sa.Boolean()),
        sa.Column("predictand", sa.Text()),
        sa.Column("sst_month", sa.String(7)),
        sa.Column("revision", sa.Integer()),
    )
    op.create_table(
        "backtests",
        sa.Column("rule", sa.Text(), primary_key=True),
        sa.Column("made_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
    )
