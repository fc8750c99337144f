"""Storing a revision: its forecast file, the observations that it used, and the rows of the named sites."""

from contextlib import suppress

from sqlalchemy import Connection, insert, select, update

from tidings import files
from tidings.errors import InputError
from tidings.forecast import sites
from tidings.forecast.model import Model
from tidings.ingest import products
from tidings.ingest.records import SstMonth
from tidings.store import forecast_files, queries, recent_files, rows, schema, standing
from tidings.store.forecast_files import Scored
from tidings.store.home import Home
from tidings.store.recent_files import Snapshot
from tidings.store.standing import Revision


def best_input(home: Home, sst: SstMonth) -> SstMonth:
    """A fallback's map gives way to PSL's, if that is stored."""
    for revision in (
        queries.revisions(home.database, sst.month, sst.month, predictand=None) if sst.fallback else ()
    ):
        is_sound = revision.state in ("issued", "trial") and revision.products == "; ".join(sst.products)
        if is_sound and not revision.fallback:
            return SstMonth(
                sst.month, forecast_files.load(home, revision)["sst"].values, sst.products, revision.source
            )
    return sst


def store(
    home: Home, model: Model, scored: Scored, snapshot: Snapshot | None, *, trial: bool
) -> tuple[Revision, bool]:
    """The month's revision, and whether it is new. The model must be registered.

    The files are in place before the transaction that points to them, and their names follow from the input,
    so a run that dies between the two leaves nothing that the next one does not replace.
    """
    sst, month, card = scored.sst, scored.sst.month, model.card
    trial = trial or bool(products.foreign(sst.products, card.sst.products))
    recent = snapshot.path if snapshot else None
    with home.lock():
        stored = queries.revisions(home.database, month, month, predictand=card.predictand)
        same = standing.same_input(stored, sst.digest, card.id, trial=trial, fallback=sst.fallback)
        if same and not (same.state == "withdrawn" and _other_observations(home, model, same, snapshot)):
            if (same.digest, same.model) == (sst.digest, card.id):
                _repair(home, model, same, sst)
            return same, False
        state, reason = standing.first_state(stored, sst.digest, trial=trial, out_of_range=scored.withheld)
        number = len(stored) + 1
        revision = Revision(
            month=month,
            number=number,
            predictand=card.predictand,
            model=card.id,
            kind="live" if scored.issued_at < month.plus(1).due else "backfill",
            in_training=month <= card.last_month,
            trial=trial,
            state=state,
            reason=reason,
            withheld=scored.withheld,
            issued_at=scored.issued_at,
            changed_at=None,
            grid=f"grids/{month.year}/{month}_{card.id}_{sst.digest[:12]}_r{number}.nc",
            recent=recent,
            digest=sst.digest,
            source=sst.source,
            products="; ".join(sst.products),
            fallback=sst.fallback,
        )
        if snapshot:
            snapshot.save(home)
        files.write(home.path / revision.grid, scored.file)
        named = sites.covered(model, queries.places(home.database))
        with home.database.writing() as connection:
            columns = {
                name: value for name, value in revision._asdict().items() if name in schema.revisions.c
            }
            keys = {"sst_month": str(month), "revision": number, "precedence": revision.precedence}
            connection.execute(
                insert(schema.revisions), columns | keys | {"sst_id": _sst_id(connection, sst, trial=trial)}
            )
            rows.add(connection, rows.at_sites(model, revision, scored.grids, named))
        return revision, True


def _other_observations(home: Home, model: Model, revision: Revision, snapshot: Snapshot | None) -> bool:
    """Whether those that a revision used have changed since, which may be the fault that it was withdrawn
    for.
    """
    if not (snapshot and revision.recent):
        return False
    then, now = (
        Snapshot.of(model, observed, revision.month, revision.month).path
        for observed in (recent_files.load(home, model, revision.recent), snapshot.observed)
    )
    return then != now


def _repair(home: Home, model: Model, revision: Revision, sst: SstMonth) -> None:
    """Make a damaged forecast file again from what it was made from, and give its rows to sites that lack
    them.
    """
    with suppress(InputError):
        for window in model.windows:
            forecast_files.load(home, revision, window)
        return
    observed = recent_files.load(home, model, revision.recent) if revision.recent else None
    (scored,) = forecast_files.score(model, [sst], observed, revision.issued_at)
    with home.database.writing() as connection:
        own = {
            "sst_month": str(revision.month),
            "predictand": revision.predictand,
            "revision": revision.number,
        }
        have = set(connection.scalars(select(schema.forecasts.c.site).filter_by(**own)))
        lacking = sites.covered(
            model, [place for place in queries.places(home.database) if place.name not in have]
        )
        rows.add(connection, rows.at_sites(model, revision, scored.grids, lacking))
    files.write(home.path / revision.grid, scored.file)


def _sst_id(connection: Connection, sst: SstMonth, *, trial: bool) -> int | None:
    table = schema.sst_months
    known = connection.scalar(
        select(table.c.id).where(table.c.month == str(sst.month), table.c.digest == sst.digest)
    )
    new = {
        "month": str(sst.month),
        "digest": sst.digest,
        "source": sst.source,
        "products": "; ".join(sst.products),
        "fallback": sst.fallback,
    }
    if known and not trial:  # the same values may first have come under another product's name
        connection.execute(update(table).where(table.c.id == known, table.c.products != new["products"]), new)
    return known or connection.scalar(insert(table).values(new).returning(table.c.id))
