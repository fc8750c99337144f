"""A rule and its back-test in words, for the table, the report, the alerts and the pages alike."""

from tidings.concepts.rules import Rule
from tidings.geography import countries
from tidings.publish.words import numerals, wording
from tidings.publish.words.numerals import counted
from tidings.skill import backtests
from tidings.skill.backtests import OUTCOMES, Backtest, Outcome, Scores, Share
from tidings.text import listed

CAUTION = (
    "A chance that is picked from this picture will look better than it is, because it is fitted to these "
    "very years. Agree on the chance from what acting costs and what it saves, and expect the rule to do "
    "worse than its best point here."
)
MEANINGS: dict[Outcome, str] = {
    "hit": "The rule fired, and the year was bad.",
    "miss": "It did not fire, and the year was bad.",
    "false alarm": "It fired, and the year was not bad.",
    "quiet": "It did not fire, and the year was not bad.",
}


def quantity(rule: Rule, units: str) -> str:
    title = wording.degree_days_title(rule.degree_days, units) if rule.degree_days else rule.predictand.title
    return title[0].lower() + title[1:]


def level(rule: Rule) -> str:
    return f"{100 * rule.chance:.4g}%"


def chance(probability: float, rule: Rule) -> str:
    """A chance that falls short of the rule's is never rounded up to it."""
    if probability < rule.chance <= round(probability, 2):
        return f"just under {level(rule)}"
    return numerals.chance(probability)


def of(rule: Rule, units: str, subject: str | None = None) -> str:
    country = countries.named(rule.site)
    subject = subject or (country.in_a_sentence if country else rule.site)
    months = listed([rule.month_name(lead) for lead in sorted(rule.leads, reverse=True)], "or")
    return (
        f"Act if the forecast from the ocean of {months} gives a chance of {level(rule)} or more of "
        f"{rule.season.name} {quantity(rule, units)} {rule.threshold}, in {subject}."
    )


def stand_in(rule: Rule, backtest: Backtest) -> str:
    """What a reader must know if a town's area was tested in its place."""
    if not backtest.stands_in:
        return ""
    level_of = ", at the level of the town’s weather station," if rule.degree_days else ","
    return (
        f"This record is that of {backtest.subject}{level_of} and not of {rule.site} itself. A town follows "
        "its area only in part, so at its own station a rule fires in other years, and may do worse."
    )


def _share(share: Share) -> str:
    if not share.whole:
        return "there were none"
    return f"{share.part} of {share.whole}, or {numerals.estimate(share.rate, '.0%')}"


def too_few(scores: Scores) -> str:
    if not scores.caught.can_be_judged:
        return (
            f"With {counted(scores.caught.whole, 'bad year')}, there are too few events to judge this rule."
        )
    if not scores.false_alarms.can_be_judged:
        return f"With {counted(scores.fired.part, 'alert')}, there are too few to judge false alarms by."
    return ""


def counts(scores: Scores) -> str:
    each = [counted(scores.counts[name], "quiet year" if name == "quiet" else name) for name in OUTCOMES]
    return f"{counted(scores.fired.whole, 'year')}: {listed(each)}."


def scores(rule: Rule, backtest: Backtest) -> dict[str, str]:
    """Each score with its 90% interval, beside what luck would give."""
    result = Scores.of(backtest.cases, rule.chance)
    years = max(result.fired.whole, 1)
    fired = result.fired.part / years
    bad = result.caught.whole / years
    area = numerals.estimate(backtests.roc_area(backtest.cases), ".2f")
    return {
        "Bad years caught": f"{_share(result.caught)}. Firing as often at random would catch {fired:.0%}.",
        "Alerts that were false": f"{_share(result.false_alarms)}. At random, {1 - bad:.0%} would be.",
        "Years in which it fired": f"{_share(result.fired)}. Bad years were {bad:.0%}.",
        "ROC area": f"{area}. Guessing scores 0.5, and a perfect forecast 1.",
    }


def record(rule: Rule, backtest: Backtest | None) -> str:
    """In a few sentences."""
    if backtest is None:
        return "This rule has not been back-tested yet, so it has no past record."
    result = Scores.of(backtest.cases, rule.chance)
    observed = [case.period for case in backtest.cases if case.was_bad is not None]
    if not observed:
        return "No year of its back-test has been observed, so it has no past record."
    sentences = [
        f"Tested as if live on {min(observed).first.year} to {max(observed).last.year}, it fired in "
        f"{result.fired.part} of {result.fired.whole} years. It caught {result.caught.part} of "
        f"{counted(result.caught.whole, 'bad year')}, with "
        f"{counted(result.false_alarms.part, 'false alarm')}.",
        too_few(result),
        stand_in(rule, backtest),
    ]
    return " ".join(filter(None, sentences))
