"""What has been sent to whom."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from sqlalchemy import delete, insert, select

from tidings.concepts import months
from tidings.concepts.months import Month
from tidings.store.database.connection import Database
from tidings.store.database.schema import deliveries

# `skipped` is for one who wants only opportunities, and `retracted` for one who was told of a withdrawal.
# A `failed` message is tried again. An `unconfirmed` one is not, because it may have arrived.
type State = Literal["sent", "skipped", "failed", "unconfirmed", "retracted"]


class Delivery(NamedTuple):
    revision: int
    state: State
    attempts: int = 0
    detail: str = ""

    @property
    def may_have_arrived(self) -> bool:
        return self.state in ("sent", "unconfirmed")


def of_month(database: Database, month: Month) -> dict[str, dict[str, Delivery]]:
    """By recipient, and then by predictand. One message carries them all."""
    columns = (deliveries.c[name] for name in ("recipient", "predictand", *Delivery._fields))
    found: dict[str, dict[str, Delivery]] = {}
    for recipient, predictand, *rest in database.rows(select(*columns).filter_by(sst_month=str(month))):
        found.setdefault(recipient, {})[predictand] = Delivery(*rest)
    return found


def record(database: Database, month: Month, recipient: str, by_predictand: Mapping[str, Delivery]) -> None:
    """In place of all that was recorded for this recipient and month."""
    key = {"sst_month": str(month), "recipient": recipient}
    rows = [
        key | one._asdict() | {"predictand": name, "updated_at": months.now()}
        for name, one in by_predictand.items()
    ]
    with database.writing() as connection:
        connection.execute(delete(deliveries).filter_by(**key))
        connection.execute(insert(deliveries), rows)
