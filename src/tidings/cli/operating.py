"""Commands that run and look after the service."""

import argparse
import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from tidings.cli import options, output
from tidings.concepts.months import Month
from tidings.errors import InputError

if TYPE_CHECKING:
    from tidings.store.home import Home

log = logging.getLogger(__name__)


def send(arguments: argparse.Namespace) -> None:
    """Send or preview a month's bulletin.

    It goes to the recipients who lack it, as does any correction, withdrawal or alert that they are owed.
    One named with --to, or all with --again, get the current revision once more."""
    from tidings.delivery import posting, sending

    home = options.home(arguments, create=False)
    settings = home.settings
    to = sending.named_recipients(home, arguments.to)
    if arguments.trigger and (to or arguments.month or arguments.again):
        raise InputError(
            "--trigger sends its present state to its own recipients. Leave out the other options."
        )
    trigger = arguments.trigger and settings.trigger(arguments.trigger).name
    if arguments.dry_run:
        lines = [] if to else list(sending.preview_alerts(home, trigger))
        lines += [] if trigger else sending.preview(home, arguments.month, to, again=arguments.again)
        print("\n".join(lines))
    elif not (to or settings.recipients or settings.triggers):
        raise InputError("There are no recipients. Add [[recipients]] to tidings.toml, or give --to.")
    else:
        sent = (
            sending.repeat_alert(home, trigger)
            if trigger
            else sending.send(home, arguments.month, to, again=arguments.again)
        )
        print(posting.summary(sent) or "Nobody is waiting for a message. To resend, add --to or --again.")


def bulletin(arguments: argparse.Namespace) -> None:
    """Write a stored month's bulletin as HTML or PDF. One that awaits approval is marked as such."""
    from tidings import files
    from tidings.publish.bulletin import Bulletin
    from tidings.reading import forecasts as reading
    from tidings.reading import names

    home = options.home(arguments, create=False)
    form = output.suffix_of(arguments.out, ".html", ".htm", ".pdf")
    named = [place if place.point else names.known_place(home, place.name) for place in arguments.site]
    made = Bulletin(reading.edition(home, arguments.month), named)
    files.write(arguments.out, made.pdf() if form == ".pdf" else made.html())
    print(arguments.out)


def withdraw(arguments: argparse.Namespace) -> None:
    """Take a month's forecast back. It is kept and marked, and is no longer shown, sent or scored."""
    from tidings.publish import bulletin_files
    from tidings.store import corrections

    home = options.home(arguments, create=False)
    predictand = arguments.predictand and arguments.predictand.name
    withdrawn = corrections.withdraw(home, arguments.month, arguments.reason, arguments.revision, predictand)
    bulletin_files.after_change(home, [arguments.month])
    for revision in sorted(withdrawn, key=lambda revision: revision.number):
        print(f"Withdrew revision {revision.number} of {revision.label}, from {revision.source}.")
    _say_who_is_told(home, arguments.month)


def _say_who_is_told(home: Home, month: Month) -> None:
    from tidings.delivery import owed, owed_alerts

    waiting = {due.recipient.label for due in owed.at_present(home) if due.month == month}
    if waiting := waiting | {due.recipient.label for due in owed_alerts.at_present(home)}:
        log.info("Recipients to be told: %d. The next poll does that, or `tidings send` now.", len(waiting))
    else:
        log.info("No recipient is owed a message about it.")


def release(arguments: argparse.Namespace) -> None:
    """Issue a forecast that is held, once you have checked its SST, or approve one that awaits that."""
    from tidings.publish import bulletin_files
    from tidings.store import corrections, standing
    from tidings.store.database import queries

    home = options.home(arguments, create=False)
    predictand = arguments.predictand and arguments.predictand.name
    released = corrections.release(home, arguments.month, arguments.revision, predictand)
    bulletin_files.after_change(home, [arguments.month])
    edition = standing.edition(queries.of_month(home.database, arguments.month, predictand=None))
    current = {revision.predictand: revision.number for revision in edition}
    for revision in released:
        print(f"Released revision {revision.number} of {revision.label}.")
        if revision.trial:
            print("It is a trial, so nothing is published.")
        elif (later := current[revision.predictand]) != revision.number:
            print(
                f"Revision {later} stays current, so readers do not get this one. To go back, withdraw that."
            )
    if any(current.get(revision.predictand) == revision.number for revision in released):
        print(bulletin_files.current(home, arguments.month))
        _say_who_is_told(home, arguments.month)


def serve(arguments: argparse.Namespace) -> None:
    """Run the scheduled service, with Prefect's server and the web pages."""
    from tidings.flows import supervisor

    home = options.home(arguments)
    supervisor.serve(home, arguments.host, arguments.port, arguments.prefect_host, arguments.prefect_port)


def web(arguments: argparse.Namespace) -> None:
    """Serve the web pages alone. They are read-only, and have no login."""
    from tidings.store.home import Home
    from tidings.web import app

    home = options.home(arguments, create=False)  # a mistyped --home is refused, and an empty one is served
    app.serve(Home(home.path), arguments.host, arguments.port)


def status(arguments: argparse.Namespace) -> int:
    """Report the service's health; exit 1 if something needs a person."""
    from tidings.service.status import Finding, findings
    from tidings.store.home import Home
    from tidings.text import aligned

    home = Home(getattr(arguments, "home", None), create=False)
    try:
        _ = home.settings
        results = list(findings(home, probe=arguments.probe))
    except InputError as error:
        if not arguments.json:
            raise
        results = [Finding("Settings", str(error), True)]
    is_well = not any(finding.needs_person for finding in results)
    if arguments.json:
        report = {"ok": is_well, "findings": [finding._asdict() for finding in results]}
        print(json.dumps(report, indent=2, ensure_ascii=False))
    else:
        rows = [("ATTENTION" if needs_person else "ok", topic, text) for topic, text, needs_person in results]
        print("\n".join(aligned(rows)))
    return 0 if is_well else 1


def forget_site(arguments: argparse.Namespace) -> None:
    """Drop a site's rows, so that its name can stand for another place. The grids stay."""
    from tidings.store import named_sites

    print(f"Forgot {named_sites.forget(options.home(arguments, create=False), arguments.name)}.")


def declare(commands: options.Commands) -> None:
    parser = options.command(commands, "send", send)
    parser.add_argument(
        "--month", type=options.month, metavar="YYYY-MM", help="the SST month (default: the newest)"
    )
    parser.add_argument(
        "--to", action="append", default=[], metavar="ADDRESS", help="or a recipient's url_env; repeatable"
    )
    parser.add_argument(
        "--trigger", metavar="NAME", help="send this trigger's state to its recipients, instead"
    )
    parser.add_argument("--again", action="store_true", help="also to those who have it")
    parser.add_argument(
        "--dry-run", action="store_true", help="write the messages to previews/ in the home, and send nothing"
    )

    parser = options.command(commands, "bulletin", bulletin)
    parser.add_argument(
        "month", type=options.month, nargs="?", metavar="MONTH", help="the SST month (default: the newest)"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="a .html or .pdf file")
    options.sites(parser, "a site to report, instead of the configured ones")

    withdrawing = options.command(commands, "withdraw", withdraw)
    releasing = options.command(commands, "release", release)
    for parser in (withdrawing, releasing):
        parser.add_argument("month", type=options.month, metavar="MONTH", help="the SST month, as YYYY-MM")
        options.predictand(parser, default_is_all=True)
    withdrawing.add_argument("--reason", required=True, metavar="TEXT", help="what readers are told")
    options.revision(withdrawing, "(default: all that are issued or held)")
    options.revision(releasing, "also restores a withdrawn revision (default: the one that is held)")

    port = options.whole(1, 65535)
    service = options.command(commands, "serve", serve)
    pages = options.command(commands, "web", web)
    for parser in (service, pages):
        parser.add_argument("--host", default="127.0.0.1", help="of the web pages (default: 127.0.0.1)")
        parser.add_argument(
            "--port", type=port, default=8000, metavar="N", help="of the web pages (default: 8000)"
        )
    service.add_argument("--prefect-host", default="127.0.0.1", help="it has no login (default: 127.0.0.1)")
    service.add_argument("--prefect-port", type=port, default=4200, metavar="N", help="(default: 4200)")

    parser = options.command(commands, "status", status)
    parser.add_argument("--probe", action="store_true", help="also try the providers and the mail server")
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")

    sites = options.group(commands, "sites", "Look after the stored sites.")
    options.command(sites, "forget", forget_site).add_argument("name")
