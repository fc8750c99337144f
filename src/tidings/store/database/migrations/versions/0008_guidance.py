"""The part that dynamical models add to a forecast, and which of them a revision had."""

from importlib import import_module

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    for view in ("forecast_view", "all_forecasts_view"):
        op.execute(f"DROP VIEW IF EXISTS {view}")
    op.add_column("revisions", sa.Column("guidance", sa.Text()))
    op.add_column("forecasts", sa.Column("guidance", sa.Double(), nullable=False, server_default="0"))
    op.add_column("forecasts", sa.Column("guided_by", sa.Text()))
    earlier = import_module("tidings.store.database.migrations.versions.0006_stations")
    op.execute(
        earlier._ALL_FORECASTS_VIEW.replace(
            "AS temperature_q90", "AS temperature_q90, f.guidance, f.guided_by"
        )
    )
    op.execute(earlier._FORECAST_VIEW)
