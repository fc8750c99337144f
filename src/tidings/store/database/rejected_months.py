"""The months of the service's own observations that its checks have rejected. Light to import."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import delete, insert, select

from tidings.concepts.months import Month
from tidings.store.database.connection import Database
from tidings.store.database.schema import rejected_months


class Rejected(NamedTuple):
    """`fault` is the code of the check, and `cause` its words for the operator."""

    month: Month
    predictand: str
    product: str
    fault: str
    cause: str

    def __str__(self) -> str:
        return f"The observed {self.predictand} of {self.month} is not used, because {self.cause}."


def listed(database: Database) -> list[Rejected]:
    rows = database.rows(select(*(rejected_months.c[name] for name in Rejected._fields)))
    return sorted(Rejected(Month.parse(month), *rest) for month, *rest in rows)


def replace(database: Database, predictand: str, rejected: Sequence[Rejected]) -> None:
    with database.writing() as connection:
        connection.execute(delete(rejected_months).filter_by(predictand=predictand))
        for one in rejected:
            connection.execute(insert(rejected_months), one._asdict() | {"month": str(one.month)})
