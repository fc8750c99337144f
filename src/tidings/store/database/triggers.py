"""What is stored of triggers: their checks, what each recipient was told, and their back-tests."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Table, delete, insert, select

from tidings.concepts import months
from tidings.concepts.months import Month
from tidings.concepts.periods import Period
from tidings.concepts.rules import Rule
from tidings.store.database import deliveries, schema
from tidings.store.database.connection import Database


class Check(NamedTuple):
    """A trigger held against one live revision, or else the `problem` that kept it from that.

    `rule` is the key of its rule at the time. `threshold` is on the scale of the deciles.
    """

    trigger: str
    rule: str
    sst_month: Month
    revision: int
    period: Period
    checked_at: datetime
    fired: bool = False
    problem: str | None = None
    site: str | None = None
    forecast_for: str | None = None
    in_words: str | None = None
    threshold: float | None = None
    chance: float | None = None
    usual_chance: float | None = None
    baseline_chance: float | None = None


class Told(NamedTuple):
    """What a recipient last heard of a trigger and season, and how the last attempt to tell them went.

    `fired` is None if they have heard nothing. The rest is the revision that the message rested on, if any.
    """

    state: deliveries.State = "failed"
    detail: str = ""
    fired: bool | None = None
    predictand: str | None = None
    sst_month: str | None = None
    revision: int | None = None


def _put(database: Database, table: Table, rows: Sequence[dict[str, Any]]) -> None:
    """Each in place of any row with its key."""
    with database.writing() as connection:
        for row in rows:
            connection.execute(
                delete(table).where(*(column == row[column.name] for column in table.primary_key))
            )
        connection.execute(insert(table), rows)


def checks(database: Database) -> list[Check]:
    table = schema.trigger_checks.c
    query = select(*(table[name] for name in Check._fields)).order_by(
        table.sst_month, table.revision, table.trigger
    )
    return [
        Check(*row)._replace(sst_month=Month.parse(row.sst_month), period=Period.parse(row.period))
        for row in database.rows(query)
    ]


def as_stored(check: Check) -> dict[str, Any]:
    return check._asdict() | {"sst_month": str(check.sst_month), "period": str(check.period)}


def keep_checks(database: Database, new: Sequence[Check]) -> None:
    _put(database, schema.trigger_checks, list(map(as_stored, new)))


def told(database: Database) -> dict[tuple[str, Period, str], Told]:
    """By trigger, period and recipient."""
    table = schema.trigger_deliveries.c
    query = select(table.trigger, table.period, table.recipient, *(table[name] for name in Told._fields))
    return {
        (trigger, Period.parse(period), recipient): Told(*rest)
        for trigger, period, recipient, *rest in database.rows(query)
    }


def keep_told(database: Database, trigger: str, period: Period, recipient: str, what: Told) -> None:
    key = {"trigger": trigger, "period": str(period), "recipient": recipient}
    _put(database, schema.trigger_deliveries, [key | what._asdict() | {"updated_at": months.now()}])


def backtests(database: Database) -> dict[str, tuple[datetime, str]]:
    """When each rule's was made, and its JSON, by the rule's key."""
    return {row.rule: (row.made_at, row.content) for row in database.rows(select(schema.backtests))}


def keep_backtest(database: Database, rule: Rule, content: str) -> None:
    _put(database, schema.backtests, [{"rule": rule.key, "made_at": months.now(), "content": content}])
