"""Storing a revision: its forecast file, the observations that it used, and the rows of the named sites."""

from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy import Connection, insert, select, update

from tidings import files
from tidings.concepts.messages import Code, Message
from tidings.errors import InputError
from tidings.forecast import sites
from tidings.forecast.model import Model
from tidings.ingest.records import SstMonth
from tidings.ingest.sst import products
from tidings.store import rows, standing
from tidings.store.database import events, queries, schema
from tidings.store.files import forecast_files, guidance_files, recent_files
from tidings.store.files.forecast_files import MonthForecast
from tidings.store.files.guidance_files import Supply
from tidings.store.files.recent_files import Snapshot
from tidings.store.home import Home
from tidings.store.standing import Revision


def best_input(home: Home, sst: SstMonth) -> SstMonth:
    """A fallback's map gives way to PSL's, if that is stored."""
    for revision in (
        queries.revisions(home.database, sst.month, sst.month, predictand=None) if sst.fallback else ()
    ):
        is_sound = revision.state in ("issued", "trial") and revision.products == "; ".join(sst.products)
        if is_sound and not revision.fallback:
            return SstMonth(sst.month, forecast_files.load_sst(home, revision), sst.products, revision.source)
    return sst


def store(
    home: Home,
    model: Model,
    batch: Sequence[MonthForecast],
    snapshot: Snapshot | None,
    supply: Supply | None,
    *,
    trial: bool,
) -> list[tuple[Revision, bool]]:
    """Each month's revision, and whether it is new. The model must be registered.

    The files are in place before the transaction that points to them, and their names follow from the input,
    so a run that dies between the two leaves nothing that the next one does not replace.
    """
    span = [one.sst.month for one in batch]
    results = []
    new = []
    with home.lock():
        known = queries.revisions(home.database, min(span), max(span), predictand=None)
        for forecast in batch:
            sst = forecast.sst
            stored = [one for one in known if one.month == forecast.sst.month]
            own = [one for one in stored if one.predictand == model.card.predictand]
            is_trial = trial or bool(products.foreign(sst.products, model.card.sst.products))
            guidance = supply.uses[sst.month] if supply else ()
            same = standing.same_input(
                own, sst.digest, model.card.id, guidance, trial=is_trial, fallback=sst.fallback
            )
            for one in own:
                if (one.digest, one.model) == (sst.digest, model.card.id):
                    _repair(home, model, one, sst)
            if same and not (
                same.state == "withdrawn" and _observations_changed(home, model, same, snapshot)
            ):
                results.append((same, False))
            else:
                revision = _next_revision(model, forecast, stored, snapshot, trial=is_trial)._replace(
                    guidance=guidance
                )
                if supply:
                    supply.save(home, sst.month)
                if home.settings.schedule.approve and _is_news(revision, own):
                    revision = revision._replace(state="held", reason=Message(Code.AWAITS_APPROVAL))
                new.append((revision, forecast))
                results.append((new[-1][0], True))
        if new and snapshot:
            snapshot.save(home)
        if new:
            _add(home, model, new, known)
    return results


def _is_news(revision: Revision, earlier: Sequence[Revision]) -> bool:
    """Whether it would go out: it is live, or corrects a live forecast from other SST."""
    live = [one for one in earlier if one.kind == "live" and not one.trial]
    corrects = bool(live) and all(one.digest != revision.digest for one in earlier if one.state == "issued")
    return revision.state == "issued" and (revision.kind == "live" or corrects)


def _next_revision(
    model: Model,
    forecast: MonthForecast,
    stored: Sequence[Revision],
    snapshot: Snapshot | None,
    *,
    trial: bool,
) -> Revision:
    sst = forecast.sst
    month = forecast.sst.month
    card = model.card
    number = 1 + sum(one.predictand == card.predictand for one in stored)
    state, reason = standing.first_state(
        stored, card.predictand, sst.digest, trial=trial, objection=forecast.withheld or sst.objection
    )
    return Revision(
        month=month,
        number=number,
        predictand=card.predictand,
        model=card.id,
        kind="live" if forecast.issued_at < month.plus(1).due else "backfill",
        in_training=month <= card.last_month,
        trial=trial,
        state=state,
        reason=reason,
        withheld=forecast.withheld,
        issued_at=forecast.issued_at,
        changed_at=None,
        grid=f"grids/{month.year}/{month}_{card.id}_{sst.digest[:12]}_r{number}.nc",
        recent=snapshot.path if snapshot else None,
        digest=sst.digest,
        source=sst.source,
        products="; ".join(sst.products),
        fallback=sst.fallback,
    )


def _add(
    home: Home, model: Model, new: Sequence[tuple[Revision, MonthForecast]], known: Sequence[Revision]
) -> None:
    named = sites.covered(model, queries.places(home.database))
    for revision, forecast in new:
        files.write(home.path / revision.grid, forecast.file)
    with home.database.writing() as connection:
        ids = _sst_ids(connection, [revision for revision, _ in new])
        revisions = [
            {name: value for name, value in one._asdict().items() if name in schema.revisions.c}
            | {"sst_month": str(one.month), "revision": one.number, "precedence": one.precedence}
            | one.in_words
            | one.as_codes
            | {"sst_id": ids[str(one.month), one.digest], "guidance": standing.guidance_as_json(one.guidance)}
            for one, _ in new
        ]
        connection.execute(insert(schema.revisions), revisions)
        rows.add(connection, model, named, [(revision, forecast.contents) for revision, forecast in new])
        events.record(home, connection, [*known, *(revision for revision, _ in new)])


def _observations_changed(home: Home, model: Model, revision: Revision, snapshot: Snapshot | None) -> bool:
    """Whether the observations differ from those that a revision used.

    If so, a withdrawn one is made again.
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
        forecast_files.load(home, revision, model)
        return
    observed = recent_files.load(home, model, revision.recent) if revision.recent else None
    (forecast,) = forecast_files.forecast_months(
        model, [sst], observed, guidance_files.load(home, revision), revision.issued_at
    )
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
        rows.add(connection, model, lacking, [(revision, forecast.contents)])
    files.write(home.path / revision.grid, forecast.file)


def _sst_ids(connection: Connection, revisions: Sequence[Revision]) -> dict[tuple[str, str], int]:
    """The id of each revision's SST map, by its month and digest. A map that is new is added."""
    table = schema.sst_months
    new = []
    query = select(table).where(table.c.month.in_([str(one.month) for one in revisions]))
    known = {(row.month, row.digest): row for row in connection.execute(query)}
    for one in revisions:
        described = {name: getattr(one, name) for name in ("digest", "source", "products", "fallback")}
        if not (row := known.get((str(one.month), one.digest))):
            new.append(described | {"month": str(one.month)})
        elif not one.trial and row.products != one.products:  # it first came under another product's name
            connection.execute(update(table).where(table.c.id == row.id), described)
    if new:
        connection.execute(insert(table), new)
    return {(row.month, row.digest): row.id for row in connection.execute(query)}
