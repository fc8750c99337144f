"""Commands that run and look after the service."""

import argparse
import logging

from tidings.cli import options
from tidings.errors import InputError

log = logging.getLogger(__name__)


def send(arguments: argparse.Namespace) -> None:
    """Send or preview a month's bulletin.

    It goes to the recipients who lack it. One named with --to, or all with --again, get it once more."""
    from tidings.service import delivery
    from tidings.store import queries

    home = options.home(arguments)
    month, to = (
        queries.revision(home.database, arguments.month).month,
        delivery.named_recipients(home, arguments.to),
    )
    again = arguments.again or bool(to)
    if arguments.dry_run:
        print("\n".join(delivery.preview(home, month, to, again=again)))
    elif not (to or home.settings.recipients):
        raise InputError("There are no recipients. Add [[recipients]] to tidings.toml, or give --to.")
    else:
        sent = delivery.deliver(home, month, to, again=again)
        print(
            f"Sent {month} to {', '.join(sent)}."
            if sent
            else f"Nobody is waiting for {month}. To resend, add --to or --again."
        )


def serve(arguments: argparse.Namespace) -> None:
    """Run the scheduled service, with Prefect's server and the web pages."""
    from tidings.flows import supervisor

    supervisor.serve(
        options.home(arguments),
        arguments.host,
        arguments.port,
        arguments.prefect_host,
        arguments.prefect_port,
    )


def web(arguments: argparse.Namespace) -> None:
    """Serve the web pages alone. They are read-only, and have no login."""
    from tidings.web import app

    app.serve(options.home(arguments), arguments.host, arguments.port)


def status(arguments: argparse.Namespace) -> int:
    """Report the service's health; exit 1 if something needs a person."""
    from tidings.service.status import findings
    from tidings.text import aligned

    found = list(findings(options.home(arguments), probe=arguments.probe))
    print(
        "\n".join(
            aligned([("ATTENTION" if one.needs_person else "ok", one.topic, one.text) for one in found])
        )
    )
    return int(any(one.needs_person for one in found))


def forget_site(arguments: argparse.Namespace) -> None:
    """Drop a site's rows, so that its name can stand for another place. The grids stay."""
    from tidings.store import named_sites

    print(f"Forgot {named_sites.forget(options.home(arguments), arguments.name)}.")


def declare(commands: options.Commands) -> None:
    parser = options.command(commands, "send", send)
    parser.add_argument(
        "--month", type=options.month, metavar="YYYY-MM", help="the SST month (default: the newest)"
    )
    parser.add_argument(
        "--to", action="append", default=[], metavar="ADDRESS", help="or a recipient's url_env; repeatable"
    )
    parser.add_argument("--again", action="store_true", help="also to those who have it")
    parser.add_argument(
        "--dry-run", action="store_true", help="write the messages to previews/ in the home, and send nothing"
    )

    port = options.whole(1, 65535)
    service, pages = options.command(commands, "serve", serve), options.command(commands, "web", web)
    for parser in (service, pages):
        parser.add_argument("--host", default="127.0.0.1", help="of the web pages (default: 127.0.0.1)")
        parser.add_argument(
            "--port", type=port, default=8000, metavar="N", help="of the web pages (default: 8000)"
        )
    service.add_argument("--prefect-host", default="127.0.0.1", help="it has no login (default: 127.0.0.1)")
    service.add_argument("--prefect-port", type=port, default=4200, metavar="N", help="(default: 4200)")

    parser = options.command(commands, "status", status)
    parser.add_argument("--probe", action="store_true", help="also try the providers and the mail server")

    sites = options.group(commands, "sites", "Look after the stored sites.")
    options.command(sites, "forget", forget_site).add_argument("name")
