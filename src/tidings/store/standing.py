"""Which revision of a month counts, for every page, query, export and message.

| State     | Means                                        | Shown and sent        | Scored              |
|-----------|----------------------------------------------|-----------------------|---------------------|
| issued    | From the model in service, on sound input    | The newest is current | The one of record   |
| held      | The SST is in doubt, or approval is awaited  | Only in queries       | Once released       |
| withdrawn | Taken back by the operator                   | Only when asked for   | No                  |
| trial     | From another model, or another SST product   | Only when asked for   | Under its own model |

A trial stands in for a site that has no other forecast. The database's views and `queries` apply this rule to
rows, through each revision's `state` and `precedence`, which are set here. Light to import.
"""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple

from tidings.concepts.messages import Code, Message
from tidings.concepts.months import Month
from tidings.concepts.predictands import PREDICTANDS, TEMPERATURE
from tidings.errors import NotFoundError

type State = Literal["issued", "held", "withdrawn", "trial"]
type Kind = Literal["live", "backfill"]
_STATES: tuple[State, ...] = ("issued", "held", "trial", "withdrawn")


class GuidanceUse(NamedTuple):
    """What a revision had of one dynamical model: its maps' `path` in the home, and why it lacked any."""

    name: str
    path: str | None
    fault: Message | None


def guidance_as_json(uses: Sequence[GuidanceUse]) -> str | None:
    return (
        json.dumps([(name, path, fault and fault.as_json()) for name, path, fault in uses]) if uses else None
    )


def guidance_from_json(stored: str) -> tuple[GuidanceUse, ...]:
    return tuple(
        GuidanceUse(name, path, fault and Message.from_json(fault))
        for name, path, fault in json.loads(stored)
    )


class Revision(NamedTuple):
    """`reason` says why it is held or withdrawn. `changed_at` is when it was last withdrawn or released.

    `grid` and `recent` are the paths in the home of its forecast file, and of the observations that it used.
    """

    month: Month
    number: int
    predictand: str
    model: str
    kind: Kind
    in_training: bool
    trial: bool
    state: State
    reason: Message | None
    withheld: Message | None
    issued_at: datetime
    changed_at: datetime | None
    grid: str
    recent: str | None
    digest: str
    source: str
    products: str
    fallback: bool
    guidance: tuple[GuidanceUse, ...] = ()

    def has_all_of(self, guidance: Sequence[GuidanceUse]) -> bool:
        """Guidance that has gone, or gone bad, is no reason to forecast again."""
        return {use.path for use in guidance} <= {None, *(use.path for use in self.guidance)}

    @property
    def in_words(self) -> dict[str, str | None]:
        """Its messages, as the database and the exports give them to readers."""
        return {name: message and str(message) for name, message in self._messages.items()}

    @property
    def as_codes(self) -> dict[str, str | None]:
        return {f"{name}_code": message and message.as_json() for name, message in self._messages.items()}

    @property
    def _messages(self) -> dict[str, Any]:
        return {"reason": self.reason, "withheld": self.withheld}

    @property
    def bulletin(self) -> str:
        """The file name of its bulletin."""
        predictand = "" if self.predictand == TEMPERATURE.name else f"-{self.predictand}"
        return f"{self.month}{predictand}{'' if self.number == 1 else f'-r{self.number}'}.html"

    @property
    def label(self) -> str:
        """'2021-06', or '2021-06 (tmax)'."""
        return str(self.month) if self.predictand == TEMPERATURE.name else f"{self.month} ({self.predictand})"

    @property
    def command_to_remake(self) -> str:
        """The command that makes its forecast file again, given the same SST."""
        return f"tidings run --month {self.month} --model {self.model}"

    @property
    def is_published(self) -> bool:
        """Whether it belongs in the archive. A withdrawn one stays there, marked."""
        return not self.trial and self.state != "held"

    @property
    def awaits_approval(self) -> bool:
        """Whether it is held only for a forecaster to sign it off."""
        return self.state == "held" and self.reason == Message(Code.AWAITS_APPROVAL)

    @property
    def key(self) -> str:
        """'rainfall-2', which no other revision of its month has."""
        return f"{self.predictand}-{self.number}"

    @property
    def precedence(self) -> int:
        """The lowest is of record: the first live revision, or else the newest backfill.

        A backfill by a model that was trained on the month cannot be scored, so it comes after the others.
        """
        is_live = self.kind == "live"
        tier = 3 * _STATES.index(self.state) + (0 if is_live else 2 if self.in_training else 1)
        return 10**6 * tier + (self.number if is_live else 10**5 - self.number)


def current(revisions: Sequence[Revision]) -> Revision | None:
    """What readers are shown and sent for one month."""
    issued = [one for one in revisions if one.state == "issued"]
    return max(issued, key=lambda one: one.number, default=None)


def awaiting_release(revisions: Sequence[Revision]) -> Revision | None:
    """One month's held revision, unless a later one has taken its place."""
    standing = [one for one in revisions if one.state in ("issued", "held")]
    newest = max(standing, key=lambda one: one.number, default=None)
    return newest if newest and newest.state == "held" else None


def by_predictand(revisions: Sequence[Revision]) -> list[list[Revision]]:
    """Each predictand has its own revisions. The other functions here take one such list, for one month."""
    return [own for name in PREDICTANDS if (own := [one for one in revisions if one.predictand == name])]


def edition(revisions: Sequence[Revision]) -> list[Revision]:
    """The current revision of each predictand of a month: what one bulletin carries."""
    return [one for own in by_predictand(revisions) if (one := current(own))]


def all_awaiting_release(revisions: Sequence[Revision]) -> list[Revision]:
    return [one for own in by_predictand(revisions) if (one := awaiting_release(own))]


def for_readers(revisions: Sequence[Revision], *, of_record: bool = False) -> list[Revision]:
    """What a page may show of one month: the current revision first, and trials last."""
    shown = [one for one in revisions if one.state in ("issued", "trial")]
    return sorted(shown, key=lambda one: (one.trial, one.precedence if of_record else -one.number))


def for_queries(revisions: Sequence[Revision], *, of_record: bool = False) -> list[Revision]:
    """What a query may answer with for one month: the current revision first, or else the one of record."""
    return sorted(
        (one for one in revisions if one.state != "withdrawn"),
        key=lambda one: one.precedence if of_record else (_STATES.index(one.state), -one.number),
    )


def why_not_shown(revisions: Sequence[Revision]) -> NotFoundError:
    """For a month that has revisions, and no current one."""
    last = max(revisions, key=lambda one: (not one.trial, one.number))
    causes = {
        "held": f"is held, because {last.reason}",
        "withdrawn": f"was withdrawn: {last.reason}",
        "trial": f"is only a trial (revision {last.number}), of another model or SST product",
    }
    advice = [f"`tidings release {last.month}` issues it."] if last.state == "held" else []
    return NotFoundError(
        f"The forecast from the SST of {last.label} {causes[last.state].rstrip('.')}.", *advice
    )


def same_input(
    revisions: Sequence[Revision],
    digest: str,
    model: str,
    guidance: Sequence[GuidanceUse],
    *,
    trial: bool,
    fallback: bool,
) -> Revision | None:
    """The revision of the month that makes a new one from this input and model pointless, if there is one.

    If the source returns to a map that has since been replaced, that map gets a new revision. A map whose
    revision was withdrawn does not.
    """
    peers = sorted((one for one in revisions if one.trial == trial), key=lambda one: one.number)
    standing = [one for one in peers if one.state != "withdrawn"]
    own = [one for one in standing if one.model == model]
    # The service has one line of revisions, so an earlier model can take over again. Each trial has its own.
    if (newest := (own if trial else standing)[-1:]) and (newest[0].digest, newest[0].model) == (
        digest,
        model,
    ):
        return newest[0] if newest[0].has_all_of(guidance) else None
    for one in reversed(peers):
        if (
            one.state == "withdrawn"
            and (one.digest, one.model) == (digest, model)
            and one.has_all_of(guidance)
        ):
            return one
    from_psl = [one for one in own or standing if not one.fallback and one.state != "held"]
    return from_psl[-1] if fallback and from_psl else None


def first_state(
    revisions: Sequence[Revision], predictand: str, digest: str, *, trial: bool, objection: Message | None
) -> tuple[State, Message | None]:
    """The state of a new revision, and the reason for it. `revisions` are the month's, of every predictand.

    `objection` is any doubt about the map itself. A map whose forecast was withdrawn may be at fault, unless
    a forecast from it still stands.
    """
    if trial:
        return "trial", None
    same_map = [one for one in revisions if one.digest == digest and not one.trial]
    own = [one for one in same_map if one.predictand == predictand]
    if current(own):
        return "issued", None
    suspects = own if current(same_map) else same_map
    if withdrawn := next((one for one in suspects if one.state == "withdrawn"), None):
        return "held", Message.of(
            Code.MAP_WAS_WITHDRAWN, predictand=withdrawn.predictand, revision=withdrawn.number
        )
    return ("held", objection) if objection else ("issued", None)
