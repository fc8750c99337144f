"""The events of each month, rejected months of observations, how retrainings ended, and the rows shown.

The events of the stored months are worked out from their revisions.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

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
    f.normal_value, f.percent_of_normal, f.dry_season, f.units,
    ((NOT r.trial OR {_STANDS_IN}) AND {_IS_SHOWN}) AS shown, {_IS_SHOWN_IN_MODEL} AS shown_in_model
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
_CHANGES = """
SELECT ABS(b.p_warm - a.p_warm), ABS(b.p_below - a.p_below), ABS(b.p_near - a.p_near),
    ABS(b.p_above - a.p_above), 0.4 * ABS(b.ocean - a.ocean) / b.sd
FROM forecasts a JOIN forecasts b USING (predictand, "window", sst_month, site, lead)
WHERE predictand = :predictand AND "window" IN (1, 3) AND sst_month = :month
    AND a.revision = :earlier AND b.revision = :later AND NOT a.dry_season AND NOT b.dry_season
"""
# A home that never had rainfall gains it now. That is no reason to mail a month again.
_RAINFALL_IS_NOT_OWED = """
INSERT INTO deliveries (sst_month, predictand, recipient, revision, state, attempts, detail, updated_at)
SELECT sst_month, 'rainfall', recipient, 1, 'skipped', 0, '', updated_at FROM deliveries
WHERE predictand = 'temperature' AND state <> 'failed'
    AND NOT EXISTS (SELECT 1 FROM models WHERE predictand = 'rainfall')
"""
_RESULTS = {"promoted": "Promoted", "rejected": "The new model was not promoted", "kept": "Kept"}


def upgrade() -> None:
    for view in ("forecast_view", "all_forecasts_view"):
        op.execute(f"DROP VIEW IF EXISTS {view}")
    op.add_column("runs", sa.Column("result", sa.Text()))
    for result, opening in _RESULTS.items():
        op.execute(
            f"UPDATE runs SET result = '{result}' WHERE job LIKE 'retrain%' AND detail LIKE '{opening}%'"
        )
    op.create_table(
        "rejected_months",
        sa.Column("predictand", sa.Text(), primary_key=True),
        sa.Column("month", sa.String(7), primary_key=True),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("product", "fault", "cause")),
    )
    events = op.create_table(
        "events",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("sst_month", sa.String(7), nullable=False),
        sa.Column("predictand", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("replaces", sa.Integer()),
        sa.Column("reason", sa.Text()),
        sa.Column("change", sa.Double()),
    )
    op.create_index("events_by_month", "events", ["sst_month"])
    table = sa.Table("revisions", sa.MetaData(), autoload_with=op.get_bind())
    published = sa.select(table).where(~table.c.trial, table.c.state != "held")
    rows = op.get_bind().execute(published.order_by(*table.primary_key)).all()
    histories = groupby(rows, lambda row: (row.sst_month, row.predictand))
    op.bulk_insert(events, [event for _, revisions in histories for event in _history(list(revisions))])
    op.execute(_RAINFALL_IS_NOT_OWED)
    op.execute(_ALL_FORECASTS_VIEW)
    op.execute(_FORECAST_VIEW)


def _history(revisions: list[Any]) -> Iterator[dict[str, Any]]:
    """The events of one month and predictand. A withdrawal that was undone has left no trace."""

    def event(
        kind: str, row: Any, replaced: Any = None, reason: str | None = None, **more: Any
    ) -> dict[str, Any]:
        fields = {"sst_month": row.sst_month, "predictand": row.predictand, "revision": row.revision}
        fields |= {"kind": kind, "replaces": replaced and replaced.revision, "reason": reason, "change": None}
        return fields | {"at": row.issued_at} | more

    announced, last = revisions[0], revisions[-1]
    yield event("issued", announced)
    for row in revisions[1:]:
        if announced.state == "withdrawn":
            found = event("corrected", row, announced, announced.reason)
        elif row.sst_id == announced.sst_id:
            found = event("revised", row, announced)
        else:
            change = _largest_change(announced, row)
            found = event("corrected" if change >= 0.15 else "revised", row, announced, change=change)
        yield found
        announced = row if found["kind"] == "corrected" else announced
    if last.state == "withdrawn":
        at = last.changed_at or last.issued_at
        if issued := [row for row in revisions if row.state == "issued"]:
            yield event("corrected", issued[-1], last, last.reason, at=at)
        else:
            yield event("withdrawn", last, reason=last.reason, at=at)


def _largest_change(earlier: Any, later: Any) -> float:
    pair = {"predictand": later.predictand, "month": later.sst_month}
    pair |= {"earlier": earlier.revision, "later": later.revision}
    rows = op.get_bind().execute(sa.text(_CHANGES), pair)
    return float(max((min(max(chances), by_the_ocean) for *chances, by_the_ocean in rows), default=0))
