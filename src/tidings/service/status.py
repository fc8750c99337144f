"""The health of a home. Light to import, until it probes."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import timedelta
from itertools import groupby
from pathlib import Path
from typing import Any

from sqlalchemy import Row, func, select

from tidings.concepts import months
from tidings.concepts.months import Month
from tidings.concepts.periods import SEASON
from tidings.concepts.predictands import PREDICTANDS
from tidings.delivery import owed
from tidings.errors import TidingsError
from tidings.forecast import card as cards
from tidings.service import retraining, trigger_status
from tidings.service.finding import Finding
from tidings.store import additions, registry, standing
from tidings.store.database import deliveries, events, queries, rejected_months, runs, schema
from tidings.store.home import Home
from tidings.store.standing import Revision

OLDEST_MODEL_YEARS = 15
SILENT_AFTER = timedelta(days=3)
APPROVAL_IS_LATE_AFTER = timedelta(days=7)
STUCK_AFTER = timedelta(hours=6)
STALE_OBSERVATIONS_MONTHS = 4
ADVICE_ON_REJECTED_MONTHS = "Check the source. Each poll looks again, and uses the month once it is sound."


def _newest(home: Home) -> list[Revision]:
    """The revisions of the newest month that the service has dealt with."""
    stored = queries.of_the_service(home.database)
    return [revision for revision in stored if revision.month == stored[-1].month]


def _cards_in_service(home: Home) -> list[cards.Card]:
    """One that cannot be read is a finding of its own."""
    readable = []
    for predictand in registry.predictands_in_service(home):
        with suppress(TidingsError):
            readable.append(cards.read_card(registry.in_service(home, predictand, checked=False)))
    return readable


def overdue(home: Home) -> str | None:
    """Says so if the month after the newest one should have been out by now."""
    if not (newest := _newest(home)):
        return None
    in_service = _cards_in_service(home)
    later = newest[0].month.plus(1).through(newest[0].month + 12)
    awaited = next(
        (month for month in later if any(card.forecasts_from(month) for card in in_service)), later[0]
    )
    deadline = awaited.plus(1).day(home.settings.schedule.overdue_day)
    if months.now() < deadline:
        return None
    return f"The SST of {awaited} was due by {deadline:%Y-%m-%d}, and has not been issued."


def _awaiting_release(home: Home, *, for_approval: bool) -> list[list[Revision]]:
    """For each month that has any, the revisions that are held for approval, or those held for a doubt."""
    by_month = groupby(queries.revisions(home.database, predictand=None), lambda revision: revision.month)
    waiting = (standing.all_awaiting_release(list(revisions)) for _, revisions in by_month)
    chosen = (
        [revision for revision in of_month if revision.awaits_approval == for_approval]
        for of_month in waiting
    )
    return [revisions for revisions in chosen if revisions]


def held(home: Home) -> list[str]:
    """Says so for each month that is held because its SST is in doubt."""
    return [
        f"The forecast from {first.label} is held, because {first.reason}. Check its SST. Then run "
        f"`tidings release {first.month}`, or `tidings withdraw {first.month} "
        f"--predictand {first.predictand} --revision {first.number} --reason TEXT`."
        for first, *_ in _awaiting_release(home, for_approval=False)
    ]


def awaiting_approval(home: Home) -> list[list[Revision]]:
    """For each month that has any, the revisions that wait for it."""
    return _awaiting_release(home, for_approval=True)


def _sst(home: Home) -> Iterator[Finding]:
    if not (newest := _newest(home)):
        advice = "Start `tidings serve`, or run `tidings run`."
        yield Finding("SST", f"No month is stored yet by the model in service. {advice}", True)
        return
    late = overdue(home)
    current = next(iter(standing.edition(newest)), None)
    shown = current or newest[0]
    source = f"{shown.source} (a fallback)" if shown.fallback else shown.source
    text = f"The newest month is {shown.month}, from {source}. {late or ''}"
    yield Finding("SST", text.strip(), bool(late))
    histories = events.of_month(home.database, shown.month)
    for withdrawal in events.withdrawals(histories):
        text = f"The {withdrawal.predictand} forecast from the SST of {shown.month} was withdrawn"
        reason = str(withdrawal.reason).rstrip(".")
        yield Finding("Forecast", f"{text}: {reason}. Nothing has replaced it.", True)
    if shown.state == "withdrawn" and not histories:  # it was held, and never published
        yield Finding("Forecast", f"{standing.why_not_shown(newest)} Nothing has replaced it.", True)
    if current and current.withheld:
        yield Finding("Flags", f"Withheld, because {current.withheld}.", not current.changed_at)


def _guidance(home: Home) -> Iterator[Finding]:
    for revision in standing.edition(_newest(home)):
        is_expected = bool(home.settings.guidance_of(PREDICTANDS[revision.predictand]))
        for name, _, fault in revision.guidance:
            if fault:
                text = f"{revision.label} was made without {name}, because {fault}."
                yield Finding("Guidance", text, is_expected)


def _unreleased(home: Home) -> Iterator[Finding]:
    for first, *_ in awaiting_approval(home):
        text = f"{first.month} is awaiting approval since {first.issued_at:%Y-%m-%d}."
        is_late = months.now() - first.issued_at > APPROVAL_IS_LATE_AFTER
        yield Finding("Approval", f"{text} `tidings release {first.month}` issues it.", is_late)
    waiting = held(home)
    for text in waiting[-3:]:
        yield Finding("Forecast", text, True)
    if len(waiting) > 3:
        yield Finding("Forecast", f"{len(waiting) - 3} earlier months are held too.", True)


def _observations(home: Home) -> Iterator[Finding]:
    table = schema.observations.c
    predictand = schema.models.c.predictand
    query = (
        select(predictand, func.max(table.centre))
        .join_from(schema.observations, schema.models, table.model == schema.models.c.id)
        .where(table.window == SEASON.months)
        .group_by(predictand)
    )
    if last_centres := dict(map(tuple, home.database.rows(query))):
        for card in _cards_in_service(home):
            if card.predictand in last_centres and card.runs_all_year:
                last = Month.parse(last_centres[card.predictand]).plus(1)
                yield _reach("Observations", card.predictand, last)
        return
    span = queries.month_span(home.database)
    runs_all_year = any(card.runs_all_year for card in _cards_in_service(home))
    if span and runs_all_year and "poll" in runs.latest(home.database) and _is_stale(span[0].plus(3)):
        yield Finding(
            "Observations", "No season is verified, though some have long ended. Check the source.", True
        )
    else:
        yield Finding("Observations", "No season is verified yet.")


def _stations(home: Home) -> Iterator[Finding]:
    """Stations come and go, so one that has stopped needs nobody."""
    if not (home.stations.exists() and (newest := standing.edition(_newest(home)))):
        return
    from tidings.geography import stations
    from tidings.store.files import station_outcomes

    for revision in newest:
        predictand = PREDICTANDS[revision.predictand]
        reports = station_outcomes.load(home, predictand).reports
        if reports.empty:
            continue
        reach = Month(reports.index[-1])
        finding = _reach("Stations", predictand.name, reach)
        is_fetched = home.settings.sources.stations or not home.settings.names_sources
        yield finding._replace(needs_person=finding.needs_person and bool(is_fetched))
        heard = set(reports.loc[reach - STALE_OBSERVATIONS_MONTHS + 1 :].dropna(axis=1, how="all"))
        silent = [
            f"{member.id} ({site})"
            for site, station in sorted(queries.stations_of_rows(home.database, revision).items())
            if station
            for member, _ in stations.with_id(station, predictand).weighted
            if member.id not in heard
        ]
        if silent:
            listed = ", ".join(silent[:5]) + (f" and {len(silent) - 5:,} more" if silent[5:] else "")
            text = f"No recent report of {predictand.name} from {listed}. Forecasts there go on, unverified."
            yield Finding("Stations", text)


def _rejected_observations(home: Home) -> Iterator[Finding]:
    """An old month weighs little in a forecast, so it needs nobody."""
    rejected = rejected_months.listed(home.database)
    for rejection in rejected[-3:]:
        yield Finding(
            "Observations", f"{rejection} {ADVICE_ON_REJECTED_MONTHS}", not _is_stale(rejection.month)
        )
    if len(rejected) > 3:
        yield Finding("Observations", f"{len(rejected) - 3} earlier months are not used either.")


def _is_stale(last: Month) -> bool:
    return Month.current() - last > STALE_OBSERVATIONS_MONTHS


def _reach(topic: str, predictand: str, last: Month) -> Finding:
    if _is_stale(last):
        return Finding(topic, f"Those of {predictand} reach {last}. The source is stale.", True)
    return Finding(topic, f"Those of {predictand} reach {last}.")


def _model(home: Home) -> Iterator[Finding]:
    predictands = registry.predictands_in_service(home)
    for predictand in predictands:
        try:
            card = cards.check_folder(registry.in_service(home, predictand))
        except TidingsError as error:
            yield Finding("Model", str(error), True)
            continue
        years = (Month.current() - card.last_month) / 12
        text = f"{card.id} ({card.predictand}), trained through {card.trained_until}, {years:.1f} years ago."
        if card.starter:
            text += " It is a starter model, made from partly stand-in data."
        if years > OLDEST_MODEL_YEARS:
            text += " That is older than any that was tested: train a new one."
        yield Finding("Model", text, years > OLDEST_MODEL_YEARS)
    for text in additions.advice(home):
        yield Finding("Model", text)
    reasons = {retraining.skip_reason(home, predictand) for predictand in predictands}
    if len(reasons) == 1 and None not in reasons:
        yield Finding("Retraining", f"Skipped, because {reasons.pop()}.")
    else:
        yield Finding("Retraining", "At the service's first start, then yearly.")


def _has_content(file: Path) -> bool:
    return file.is_file() and file.stat().st_size > 0


def _files(home: Home) -> Iterator[Finding]:
    stored = queries.revisions(home.database, predictand=None)
    parts = (cards.CARD, cards.NETWORK, cards.STATISTICS)
    paths = {f"models/{revision.model}/{part}" for revision in stored for part in parts}
    for revision in stored:
        paths.update(filter(None, [revision.grid, revision.recent, *(use.path for use in revision.guidance)]))
    lost = sorted(path for path in paths if not _has_content(home.path / path))
    if lost:
        advice = "Restore them from a backup."
        if owner := next((revision for revision in stored if revision.grid == lost[0]), None):
            advice += f" With the same SST, `{owner.command_to_remake}` also makes that one again."
        yield Finding(
            "Files", f"{len(lost)} of {len(paths)} are missing or empty, such as {lost[0]}. {advice}", True
        )
    elif paths:
        yield Finding("Files", f"All {len(paths)} forecast and model files are there.")


def _schedule(home: Home) -> Iterator[Finding]:
    schedule = home.settings.schedule
    schedule.check()
    latest = runs.latest(home.database)
    if "serve" not in latest:
        return
    # One who has since taken to `tidings run` has no use for the service.
    last_job = max(latest.keys() & {"serve", "poll", "run"}, key=lambda job: latest[job].id)
    if runs.outcome(home, latest["serve"]) == "running":
        yield Finding("Service", f"It is running, and polls at '{schedule.cron}' ({schedule.timezone}).")
    elif last_job != "run":
        yield Finding("Service", "It has stopped. Start `tidings serve`.", True)


def _when(run: Row[Any]) -> str:
    return f"{run.started_at:%Y-%m-%d %H:%M} UTC"


def _runs(home: Home) -> Iterator[Finding]:
    latest = {
        job: run
        for job, run in runs.latest(home.database).items()
        if job not in ("serve", "backfill", trigger_status.BACKTEST_JOB)
    }
    if "poll" in latest and "run" in latest:  # they do the same work, so only the later one matters
        del latest[min("poll", "run", key=lambda job: latest[job].id)]
    for job, run in sorted(latest.items()):
        age = months.now() - run.started_at
        outcome = runs.outcome(home, run)
        if outcome == "running" and age > STUCK_AFTER:
            outcome = "never finished"
        text = f"{_when(run)}: {outcome}. {run.detail}".strip()
        if job == "poll" and age > SILENT_AFTER:
            yield Finding("Last poll", f"{text} Is `tidings serve` running?", True)
        else:
            yield Finding(f"Last {job}", text, outcome not in ("ok", "running"))


def _backfills(home: Home) -> Iterator[Finding]:
    """Report each unfinished backfill, unless a later backfill overlaps its months."""
    later_spans: list[list[str]] = []
    for run in reversed(runs.of_job(home.database, "backfill")):
        first, last = run.subject.split()
        outcome = runs.outcome(home, run)
        is_redone = any(start <= last and first <= end for start, end in later_spans)
        if outcome not in ("ok", "running") and not is_redone:
            cause = run.detail.partition("\n")[0].rstrip(":.") or "It was cut short"
            advice = f"Run `tidings backfill {run.subject}` again."
            yield Finding("Backfill", f"{_when(run)}: {cause}. {advice}", True)
        later_spans.append([first, last])


def _deliveries(home: Home) -> Iterator[Finding]:
    if not home.settings.recipients or not (month := owed.newest_month(home)):
        return
    known = [*home.places, *queries.places(home.database)]
    for name in {name for recipient in home.settings.recipients for name in recipient.sites}:
        queries.find_place(known, name)  # raises if a recipient's site is unknown
    labels = {recipient.label for recipient in home.settings.recipients}
    delivered = deliveries.of_month(home.database, month)
    # One message carries every predictand, so the most troubling state speaks for a recipient.
    order = ("failed", "unconfirmed", "sent", "retracted", "skipped")
    rows = {
        label: min(delivered[label].values(), key=lambda row: order.index(row.state))
        for label in sorted(labels & delivered.keys())
    }
    sent = sum(row.state == "sent" for row in rows.values())
    yield Finding("Delivery", f"{month} was sent to {sent} of {len(labels)} recipients.")
    advice = {
        "failed": "The next poll tries again.",
        "unconfirmed": "If it did not arrive, use `tidings send --to`.",
    }
    for label, row in rows.items():
        if row.state in advice:
            yield Finding("Delivery", f"{label}: {row.state}. {row.detail} {advice[row.state]}", True)
    for label in rows:
        for row in delivered[label].values():
            if row.state == "retracted" and row.detail:
                text = f"{label} may not have been told of the withdrawal. {row.detail}"
                yield Finding("Delivery", f"{text} If not, use `tidings send --to`.", True)
                break
    waiting: dict[str, list[str]] = {}
    for due in owed.at_present(home):
        is_misled = any(event.kind in ("corrected", "withdrawn") for event in due.news)
        lacked = " and ".join(event.predictand for event in due.news)
        what = "a bulletin that no longer stands" if is_misled else f"no {lacked} outlook from {due.month}"
        if due.follows_up:
            waiting.setdefault(what, []).append(due.recipient.label)
    for what, who in waiting.items():
        yield Finding("Delivery", f"{', '.join(who)} still have {what}. Run `tidings send`.", True)


def _probe_sst(home: Home) -> Iterator[Finding]:
    from tidings.ingest.records import fetch_month
    from tidings.service.sources import sst_source

    source = sst_source(home)
    yield Finding("Probe SST", f"The source has {fetch_month(source, source.newest()).month}.")
    for refusal in source.refusals:
        yield Finding("Probe SST", refusal, True)


def _probe_observations(home: Home) -> Iterator[Finding]:
    from tidings.service import observations
    from tidings.service.sources import FIRST_TRAINING_MONTH, ObservedSource
    from tidings.store.files import models

    source = ObservedSource(home)
    for predictand in registry.predictands_in_service(home):
        model = models.in_folder(registry.in_service(home, predictand))
        if observations.has_source(model, source):
            last = source.read(observations.request_for(model, FIRST_TRAINING_MONTH)).last_month
            if model.card.runs_all_year:
                yield _reach("Probe observations", predictand.name, last)
    for warning in source.warnings:
        yield Finding("Probe observations", warning, True)


def _probe_mail(home: Home) -> Iterator[Finding]:
    from tidings.delivery import mail

    if home.settings.mail:
        mail.connect(home).close()
        yield Finding("Probe mail", f"{home.settings.mail.host} answers.")


type Check = Callable[[Home], Iterator[Finding]]
_CHECKS: dict[str, Check] = {
    "SST": _sst,
    "Guidance": _guidance,
    "Approval": _unreleased,
    "Observations": _observations,
    "Stations": _stations,
    "Rejected observations": _rejected_observations,
    "Model": _model,
    "Files": _files,
    "Schedule": _schedule,
    "Runs": _runs,
    "Backfill": _backfills,
    "Delivery": _deliveries,
    trigger_status.TOPIC: trigger_status.findings,
}
_PROBES: dict[str, Check] = {
    "Probe SST": _probe_sst,
    "Probe observations": _probe_observations,
    "Probe mail": _probe_mail,
}


def findings(home: Home, *, probe: bool = False) -> Iterator[Finding]:
    if not home.path.is_dir():
        yield Finding(
            "Home", f"There is no home at {home.path}. Check --home, or start `tidings serve`.", True
        )
        return
    checks = _CHECKS
    try:
        _ = home.database
    except TidingsError as error:
        yield Finding("Database", str(error), True)
        checks = {}
    for topic, check in (checks | _PROBES if probe else checks).items():
        try:
            yield from check(home)
        except TidingsError as error:
            yield Finding(topic, str(error), True)
