"""Deciles and tercile edges, dry seasons that have no chances, and countries as sites.

The stored forecasts are temperatures, so their deciles are those of a normal distribution.
"""

from statistics import NormalDist

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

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
    (r.state <> 'withdrawn' AND {_COMES_FIRST_IN_MODEL}) AS listed_in_model,
    f.q10, f.q20, f.q30, f.q40, f.q50, f.q60, f.q70, f.q80, f.q90, f.lower_tercile, f.upper_tercile,
    f.normal_value, f.percent_of_normal, f.dry_season, f.units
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
_Z = NormalDist().inv_cdf
_FILLED = {
    **{f"q{percent}": f"departure + ({_Z(percent / 100)}) * sd" for percent in range(10, 100, 10)},
    "lower_tercile": f"({_Z(1 / 3)}) * normal_sd",
    "upper_tercile": f"({_Z(2 / 3)}) * normal_sd",
    "normal_value": "0",
}


def upgrade() -> None:
    for view in ("forecast_view", "all_forecasts_view"):
        op.execute(f"DROP VIEW IF EXISTS {view}")
    op.add_column("sites", sa.Column("country", sa.Text()))
    with op.batch_alter_table("forecasts") as table:
        for name in ("p_warm", "p_below", "p_near", "p_above"):
            table.alter_column(name, nullable=True)
        for name in _FILLED:
            table.add_column(sa.Column(name, sa.Double(), nullable=False, server_default="0"))
        table.add_column(sa.Column("percent_of_normal", sa.Double()))
        table.add_column(sa.Column("dry_season", sa.Boolean(), nullable=False, server_default=sa.false()))
        table.add_column(sa.Column("units", sa.Text(), nullable=False, server_default="°C"))
    op.execute(f"UPDATE forecasts SET {', '.join(f'{name} = {value}' for name, value in _FILLED.items())}")
    op.execute(_ALL_FORECASTS_VIEW)
    op.execute(_FORECAST_VIEW)
