"""Towns' weather stations, what they measured, and actual ranges.

The stored forecasts keep their numbers. Those of a town are marked as its area's.
"""

import re

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

# No other revision with a row for this site and period is among those described.
_NO_OTHER = """NOT EXISTS (
    SELECT 1 FROM revisions o
    JOIN forecasts g ON g.sst_month = o.sst_month AND g.site = f.site AND g.predictand = o.predictand
        AND g."window" = f."window" AND g.lead = f.lead AND g.revision = o.revision
    WHERE o.sst_month = f.sst_month AND o.predictand = f.predictand AND {})"""
_COMES_FIRST = _NO_OTHER.format("o.precedence < r.precedence")
_COMES_FIRST_IN_MODEL = _NO_OTHER.format("o.model = r.model AND o.precedence < r.precedence")
_IS_NEWEST = _NO_OTHER.format("o.state = 'issued' AND o.revision > r.revision")
_RANK = """CASE WHEN {0}.state = 'issued' THEN 0 WHEN {0}.state = 'held' THEN 1
    WHEN NOT {0}.trial THEN 2 WHEN {0}.state = 'trial' THEN 3 ELSE 4 END"""
_IS_PREFERRED = f"({_RANK.format('o')}, -o.revision) < ({_RANK.format('r')}, -r.revision)"
_IS_SHOWN = _NO_OTHER.format(_IS_PREFERRED)
_IS_SHOWN_IN_MODEL = _NO_OTHER.format(f"o.model = r.model AND {_IS_PREFERRED}")
_STANDS_IN = """(r.state = 'trial' AND (f.site, f.predictand) NOT IN (
    SELECT s.name, p.predictand FROM sites s, (SELECT DISTINCT predictand FROM models) p
    WHERE EXISTS (
        SELECT 1 FROM forecasts g
        JOIN revisions o
            ON o.sst_month = g.sst_month AND o.predictand = g.predictand AND o.revision = g.revision
        WHERE g.site = s.name AND g.predictand = p.predictand AND NOT o.trial)))"""
_TEMPERATURE = "COALESCE(n.temperature + f.departure, f.temperature)"
# A station's outcome is stored as it was measured. An area's never answers for a station, nor the reverse.
_OBSERVED = """CASE WHEN f.station IS NULL THEN v.observed
    ELSE w.observed - COALESCE(f.temperature - f.departure, 0) END"""
_NORMAL = "CASE WHEN f.station IS NOT NULL AND f.predictand = 'rainfall' THEN '1991–2020' ELSE m.normal END"
_ALL_FORECASTS_VIEW = f"""
CREATE VIEW all_forecasts_view AS
SELECT f.site, f.sst_month, f.lead, f.season, f.opportunity, f.p_warm, f.p_below, f.p_near, f.p_above,
    f.departure, f.sd, f.trend, f.ocean, f.trend_sd, f.normal_sd,
    {_TEMPERATURE} AS temperature, {_OBSERVED} AS observed,
    r.model, r.kind, f.revision, r.issued_at, r.in_training, r.withheld,
    {_NORMAL} AS normal, f.centre, f.cell,
    ((r.state = 'issued' OR {_STANDS_IN}) AND {_COMES_FIRST}) AS of_record,
    (r.state IN ('issued', 'trial') AND {_COMES_FIRST_IN_MODEL}) AS of_record_in_model,
    r.state, r.reason, (r.state = 'issued' AND {_IS_NEWEST}) AS is_current,
    f.predictand, f."window", f.land, f.observed_to,
    ((r.state IN ('issued', 'held') OR {_STANDS_IN}) AND {_COMES_FIRST}) AS listed,
    (r.state <> 'withdrawn' AND {_COMES_FIRST_IN_MODEL}) AS listed_in_model,
    f.q10, f.q20, f.q30, f.q40, f.q50, f.q60, f.q70, f.q80, f.q90, f.lower_tercile, f.upper_tercile,
    f.normal_value, f.percent_of_normal, f.dry_season, f.units,
    ((NOT r.trial OR {_STANDS_IN}) AND {_IS_SHOWN}) AS shown, {_IS_SHOWN_IN_MODEL} AS shown_in_model,
    f.station, f.area, f.has_signal,
    {_TEMPERATURE} + f.q10 - f.q50 AS temperature_q10, {_TEMPERATURE} + f.q90 - f.q50 AS temperature_q90
FROM forecasts f
LEFT JOIN revisions r ON r.sst_month = f.sst_month AND r.predictand = f.predictand AND r.revision = f.revision
LEFT JOIN models m ON m.id = r.model
LEFT JOIN observations v
    ON v.model = r.model AND v.site = f.site AND v."window" = f."window" AND v.centre = f.centre
LEFT JOIN station_observations w ON w.site = f.site AND w.predictand = f.predictand
    AND w."window" = f."window" AND w.centre = f.centre AND w.station = f.station
LEFT JOIN normals n ON f.predictand = 'temperature'
    AND n.site = f.site AND n."window" = f."window" AND n.centre = SUBSTR(f.centre, 6, 2)
"""
_FORECAST_VIEW = """
CREATE VIEW forecast_view AS
SELECT * FROM all_forecasts_view WHERE predictand = 'temperature' AND "window" = 3
"""
_CELLS_OF_TOWNS = """
SELECT DISTINCT f.site, f.cell FROM forecasts f JOIN sites s ON s.name = f.site WHERE s.lat IS NOT NULL
"""


def upgrade() -> None:
    for view in ("forecast_view", "all_forecasts_view"):
        op.execute(f"DROP VIEW IF EXISTS {view}")
    for table, name in (
        ("sites", "station"),
        ("sites", "members"),
        ("forecasts", "station"),
        ("forecasts", "area"),
    ):
        op.add_column(table, sa.Column(name, sa.Text()))
    op.add_column(
        "forecasts", sa.Column("has_signal", sa.Boolean(), nullable=False, server_default=sa.true())
    )
    op.create_table(
        "station_observations",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("site", sa.Text(), sa.ForeignKey("sites.name"), nullable=False),
        sa.Column("predictand", sa.Text(), nullable=False),
        sa.Column("window", sa.Integer(), nullable=False),
        sa.Column("centre", sa.String(7), nullable=False),
        sa.Column("station", sa.Text(), nullable=False),
        sa.Column("observed", sa.Double(), nullable=False),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_index(
        "station_observations_by_site", "station_observations", ["site", "predictand", "window", "centre"]
    )
    connection = op.get_bind()
    for site, cell in connection.execute(sa.text(_CELLS_OF_TOWNS)).all():
        if area := _area(site, cell):
            marking = sa.text("UPDATE forecasts SET area = :area WHERE site = :site AND cell = :cell")
            connection.execute(marking, {"area": area, "site": site, "cell": cell})
    op.execute(_ALL_FORECASTS_VIEW)
    op.execute(_FORECAST_VIEW)


def _area(site: str, cell: str) -> str | None:
    """From the words that described it, unless it is the site itself."""
    words = re.split(r", not this place|, centred \d|\. It is mostly", cell)[0]
    named = re.fullmatch(r"(?:the )?(.*) as a whole|the series (.*?)(?:, at \d.*)?", words)
    name = named[1] or named[2] if named else words
    return None if name.casefold() == site.casefold() else name
