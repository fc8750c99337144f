"""The past record that each trigger quotes: a back-test of its rule on the service's own sources."""

import logging
from collections.abc import Sequence
from datetime import timedelta

from tidings.concepts import months
from tidings.concepts.months import Month
from tidings.concepts.predictands import Predictand
from tidings.concepts.rules import Rule
from tidings.errors import InputError, TidingsError
from tidings.recipes import RECIPES
from tidings.service import backtesting, guidance_source, observations, sources, succession
from tidings.service.cluster import workers
from tidings.service.trigger_status import BACKTEST_JOB
from tidings.store import registry
from tidings.store.additions import Additions
from tidings.store.database import runs, triggers
from tidings.store.files import models

log = logging.getLogger(__name__)
RENEWED_AFTER = timedelta(days=365)
# An attempt that fails, or that is killed for its memory, must not hold up every poll's messages.
RETRIED_AFTER = timedelta(days=7)


def refresh(source: sources.ObservedSource) -> None:
    """Test the rules that have no record, or an old one. A failure is for `status`, and stops nothing."""
    home = source.home
    now = months.now()
    fresh = {
        key
        for key, (made_at, _) in triggers.backtests(home.database).items()
        if now - made_at < RENEWED_AFTER
    }
    for run in runs.of_job(home.database, BACKTEST_JOB):
        if now - run.started_at < RETRIED_AFTER:
            fresh.update(run.subject.split())
    configured = dict.fromkeys(map(home.settings.rule_of, home.settings.triggers))
    rules = [rule for rule in configured if rule.key not in fresh]
    for predictand in dict.fromkeys(rule.predictand for rule in rules):
        of_predictand = [rule for rule in rules if rule.predictand == predictand]
        try:
            with runs.recorded(home, BACKTEST_JOB, " ".join(rule.key for rule in of_predictand)):
                _test(source, predictand, of_predictand)
        except (TidingsError, OSError) as error:
            log.warning("A trigger could not be back-tested. %s", error)


def _test(source: sources.ObservedSource, predictand: Predictand, rules: Sequence[Rule]) -> None:
    home = source.home
    model = models.in_folder(registry.in_service(home, predictand))
    recipe = RECIPES[model.card.recipe]
    recipe.require_trainer()
    if not succession.has_observations(model, source):
        raise InputError(f"tidings.toml does not name the observations of {model.card.id}.")
    is_stand_in = observations.awaits_replacement(model.card)
    observed = succession.observations(
        model, source, Additions.of_settings(home, predictand), is_stand_in=is_stand_in
    )
    guidance = guidance_source.for_training(source, predictand, [rule.season for rule in rules])
    sst = sources.sst_record(home, None, Month.parse(model.card.trained_from))
    with home.lock("training"), workers(home) as mapper:
        span = backtesting.usual_span(sst, observed)
        records = backtesting.Records(sst, observed, guidance=guidance)
        results = backtesting.Job(home, records, recipe, span, mapper=mapper).of_rules(rules)
    for rule, result in zip(rules, results, strict=True):
        if not isinstance(result, InputError):
            triggers.keep_backtest(home.database, rule, result.as_json())
    for result in results:
        if isinstance(result, InputError):
            raise result
