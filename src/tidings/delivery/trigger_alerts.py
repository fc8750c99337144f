"""A trigger's own message."""

from functools import partial

from tidings.delivery import owed_alerts
from tidings.delivery.owed_alerts import OwedAlert
from tidings.delivery.posting import Post
from tidings.publish import archive, pages, trigger_accounts, trigger_checks
from tidings.publish.trigger_accounts import Account
from tidings.store.database import deliveries, triggers
from tidings.store.database.triggers import Told
from tidings.store.home import Home


class Alert:
    def __init__(self, home: Home, due: OwedAlert, account: Account) -> None:
        self._home = home
        self._due = due
        self._account = account

    @property
    def title(self) -> str:
        opening = {
            "withdrawn": "Alert’s forecast withdrawn" if self._due.state.fires else "Alert withdrawn",
            "repeated": f"Trigger’s state ({self._account.verdict.lower()})",
        }.get(self._due.news, f"Trigger {self._due.news}")
        return f"{opening}: {self._account.name}, {self._due.state.period.name}"

    def text(self, *, brief: bool = False) -> str:
        checks = self._due.state.checks
        return pages.render(
            "alert.txt",
            due=self._due,
            account=self._account,
            issuer=self._home.settings.issuer,
            link=archive.url_of_month(self._home, checks[-1].sst_month) if checks else None,
        )


def posts(home: Home, repeated: str | None = None) -> list[Post]:
    """What the triggers' recipients are owed, or the state of the one that is to be `repeated`."""
    trigger_checks.check_all(home)
    owed = list(owed_alerts.at_present(home, repeated))
    accounts = {account.name: account for account in trigger_accounts.accounts(home)} if owed else {}
    return [
        Post(
            due.recipient,
            f"the trigger {due.state.trigger.name}",
            f"news of the trigger {due.state.trigger.name}",
            partial(Alert, home, due, accounts[due.state.trigger.name]),
            partial(_record, home, due),
        )
        for due in owed
    ]


def _record(home: Home, due: OwedAlert, state: deliveries.State, detail: str) -> None:
    """After a failure, what the recipient had heard is kept, so that the message is owed still."""
    now = due.state
    told = due.before._replace(state=state, detail=detail)
    if state != "failed" and (now.has_fired or told.fired is not None):
        told = Told(state, detail, now.fires)
        if now.checks:
            check = now.checks[-1]
            told = told._replace(
                predictand=now.rule.predictand.name, sst_month=str(check.sst_month), revision=check.revision
            )
    triggers.keep_told(home.database, now.trigger.name, now.period, due.recipient.label, told)
