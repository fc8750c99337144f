"""The health of a home. Light to import, until it probes."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import func, select

from tidings import months
from tidings.errors import TidingsError
from tidings.forecast.card import check_folder
from tidings.months import Month
from tidings.service import retraining
from tidings.store import deliveries, queries, registry, runs, schema
from tidings.store.home import Home

OLDEST_MODEL_YEARS = 15
SILENT_AFTER = timedelta(days=3)
STUCK_AFTER = timedelta(hours=6)
STALE_OBSERVATIONS_MONTHS = 4


class Finding(NamedTuple):
    topic: str
    text: str
    needs_person: bool = False


def _newest(home: Home) -> queries.Revision | None:
    served = queries.served(queries.revisions(home.database), registry.id_in_service(home))
    return max(served, key=lambda revision: revision.month, default=None)


def overdue(home: Home) -> str | None:
    """Says so if the month after the newest one should have been out by now."""
    newest = _newest(home)
    return _late(home, newest.month.plus(1)) if newest else None


def _late(home: Home, awaited: Month) -> str | None:
    deadline = awaited.plus(1).day(home.settings.schedule.overdue_day)
    if months.now() < deadline:
        return None
    return f"The SST of {awaited} was due by {deadline:%Y-%m-%d}, and has not been issued."


def _sst(home: Home) -> Iterator[Finding]:
    if not (newest := _newest(home)):
        yield Finding(
            "SST",
            "No month is stored yet by the model in service. Start `tidings serve`, or run `tidings run`.",
            True,
        )
        return
    late = _late(home, newest.month.plus(1))
    source = f"{newest.source}{' (a fallback)' * newest.fallback}"
    yield Finding(
        "SST", f"The newest month is {newest.month}, from {source}. {late or ''}".strip(), bool(late)
    )
    if newest.withheld:
        yield Finding("Flags", f"Withheld, because {newest.withheld}.", True)


def _observations(home: Home) -> Iterator[Finding]:
    centre = home.database.rows(select(func.max(schema.observations.c.centre)))[0][0]
    if centre is not None:
        yield _reach("Observations", Month.parse(centre).plus(1))
        return
    span = queries.month_span(home.database)
    waiting = bool(span and "poll" in runs.latest(home.database) and _is_stale(span[0].plus(3)))
    yield Finding(
        "Observations",
        "No season is verified yet." + " Some have long ended: check the source." * waiting,
        waiting,
    )


def _is_stale(last: Month) -> bool:
    return Month.current() - last > STALE_OBSERVATIONS_MONTHS


def _reach(topic: str, last: Month) -> Finding:
    return Finding(topic, f"They reach {last}." + " The source is stale." * _is_stale(last), _is_stale(last))


def _model(home: Home) -> Iterator[Finding]:
    card = check_folder(registry.in_service(home))
    years = (Month.current() - card.last_month) / 12
    old = years > OLDEST_MODEL_YEARS
    text = f"{card.id}, trained through {card.trained_until}, {years:.1f} years ago."
    text += " It is a starter model, made from partly stand-in data." * card.starter
    yield Finding("Model", text + " That is older than any that was tested: train a new one." * old, old)
    reason = retraining.obstacle(home)
    yield Finding(
        "Retraining",
        f"Skipped, because {reason}." if reason else "At the service's first start, then yearly.",
    )


def _runs(home: Home) -> Iterator[Finding]:
    latest = runs.latest(home.database)
    if "poll" in latest and "run" in latest and latest["run"].id < latest["poll"].id:
        del latest["run"]  # the poll has since done the same work
    for job, run in sorted(latest.items()):
        age = months.now() - run.started_at
        stuck, silent = run.outcome == "running" and age > STUCK_AFTER, job == "poll" and age > SILENT_AFTER
        text = (
            f"{run.started_at:%Y-%m-%d %H:%M} UTC: {'never finished' if stuck else run.outcome}. {run.detail}"
        )
        yield Finding(
            f"Last {job}",
            text.strip() + " Is `tidings serve` running?" * silent,
            run.outcome == "failed" or stuck or silent,
        )


def _deliveries(home: Home) -> Iterator[Finding]:
    if not home.settings.recipients or not (newest := _newest(home)):
        return
    known = [*home.settings.places, *queries.places(home.database)]
    for name in {name for recipient in home.settings.recipients for name in recipient.sites}:
        queries.find_place(known, name)
    labels = {recipient.label for recipient in home.settings.recipients}
    rows = [row for label, row in deliveries.of_month(home.database, newest.month).items() if label in labels]
    yield Finding(
        "Delivery",
        f"{newest.month} was sent to {sum(row.state == 'sent' for row in rows)} of {len(labels)} recipients.",
    )
    advice = {
        "failed": "The next poll tries again.",
        "unconfirmed": "If it did not arrive, use `tidings send --to`.",
    }
    for row in rows:
        if row.state in advice:
            yield Finding("Delivery", f"{row.recipient}: {row.state}. {row.detail} {advice[row.state]}", True)


def _probe_sst(home: Home) -> Iterator[Finding]:
    from tidings.service.sources import sst_source

    yield Finding("Probe SST", f"The source has {sst_source(home).newest()}.")


def _probe_observations(home: Home) -> Iterator[Finding]:
    from tidings.service.sources import observed_record

    yield _reach("Probe observations", Month(observed_record(home).months[-1]))


def _probe_mail(home: Home) -> Iterator[Finding]:
    from tidings.publish.channels import send_mail

    if home.settings.mail:
        send_mail(home, None)
        yield Finding("Probe mail", f"{home.settings.mail.host} answers.")


def findings(home: Home, *, probe: bool = False) -> Iterator[Finding]:
    checks: list[Callable[[Home], Iterator[Finding]]] = [_sst, _observations, _model, _runs, _deliveries]
    try:
        _ = home.database
    except TidingsError as error:
        yield Finding("Database", str(error), True)
        checks = []
    for check in checks + [_probe_sst, _probe_observations, _probe_mail] * probe:
        try:
            yield from check(home)
        except TidingsError as error:
            yield Finding(
                check.__name__.strip("_").replace("_", " ").capitalize().replace("sst", "SST"),
                str(error),
                True,
            )
