"""What has been sent to whom.

A state is `sent`; `skipped`, for one who wants only opportunities; `failed`, which is tried again; or
`unconfirmed`, which is not, because the message may have arrived.
"""

from typing import Any, Literal

from sqlalchemy import Row, delete, insert, select

from tidings import months
from tidings.months import Month
from tidings.store.database import Database
from tidings.store.queries import Revision
from tidings.store.schema import deliveries

State = Literal["sent", "skipped", "failed", "unconfirmed"]


def of_month(database: Database, month: Month) -> dict[str, Row[Any]]:
    return {
        row.recipient: row
        for row in database.rows(select(deliveries).where(deliveries.c.sst_month == str(month)))
    }


def record(
    database: Database, revision: Revision, recipient: str, state: State, attempts: int, detail: str = ""
) -> None:
    key = {"sst_month": str(revision.month), "recipient": recipient}
    values = {
        "revision": revision.number,
        "state": state,
        "attempts": attempts,
        "detail": detail,
        "updated_at": months.now(),
    }
    with database.writing() as connection:
        connection.execute(delete(deliveries).filter_by(**key))
        connection.execute(insert(deliveries), key | values)
