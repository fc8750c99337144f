"""What has been sent to whom."""

from typing import Literal, NamedTuple

from sqlalchemy import delete, insert, select

from tidings import months
from tidings.months import Month
from tidings.store.database import Database
from tidings.store.schema import deliveries

# `skipped` is for one who wants only opportunities, and `retracted` for one who was told of a withdrawal.
# A `failed` message is tried again. An `unconfirmed` one is not, because it may have arrived.
State = Literal["sent", "skipped", "failed", "unconfirmed", "retracted"]


class Delivery(NamedTuple):
    revision: int
    state: State
    attempts: int = 0
    detail: str = ""

    @property
    def may_have_arrived(self) -> bool:
        return self.state in ("sent", "unconfirmed")


def of_month(database: Database, month: Month) -> dict[str, Delivery]:
    columns = (deliveries.c[name] for name in ("recipient", *Delivery._fields))
    rows = database.rows(select(*columns).filter_by(sst_month=str(month)))
    return {recipient: Delivery(*rest) for recipient, *rest in rows}


def record(database: Database, month: Month, recipient: str, delivery: Delivery) -> None:
    key = {"sst_month": str(month), "predictand": "temperature", "recipient": recipient}
    with database.writing() as connection:
        connection.execute(delete(deliveries).filter_by(**key))
        connection.execute(insert(deliveries), key | delivery._asdict() | {"updated_at": months.now()})
