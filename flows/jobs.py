"""The flows. Each works in the home that TIDINGS_HOME names, so no path or secret is a parameter."""

from prefect import flow, get_run_logger

from tidings.concepts import predictands
from tidings.concepts.months import Month
from tidings.errors import TidingsError
from tidings.flows.steps import as_task
from tidings.service import alerts, jobs, polling, retraining, sources
from tidings.service import backfill as backfills
from tidings.service import monthly as steps
from tidings.store.home import Home


@flow(name="tidings-monthly")
def monthly(month: str | None = None) -> str:
    """Issue, verify and send whatever is due. With a month, issue just that one, and send nothing.

    Args:
        month: An SST month, as YYYY-MM.
    """
    home = Home()
    if month:
        prepared, failures = jobs.prepare_all(home)
        source = sources.sst_source(home)
        _, bulletin = steps.issue_month(
            prepared, source, sources.ObservedSource(home), Month.parse(month), as_task
        )
        if failures:
            raise failures[0]
        return str(bulletin)
    for predictand in retraining.due(home):
        if retraining.lacks_additions(home, predictand):  # first, so that this month's bulletin has them
            retrain(predictand.name, return_state=True)
    try:
        outcome = polling.poll(home, as_task)
    except TidingsError:  # not `finally`: a service that is being stopped starts nothing new
        _retrain_if_due(home)
        raise
    get_run_logger().info(outcome)
    _retrain_if_due(home)
    return outcome


def _retrain_if_due(home: Home) -> None:
    for predictand in retraining.due(home):
        retrain(predictand.name, return_state=True)


@flow(name="tidings-backfill")
def backfill(first: str, last: str, bulletins: bool = False) -> str:
    """Forecast from a range of months. Months whose SST is unchanged are skipped, and nothing is sent.

    Args:
        first: The first SST month, as YYYY-MM.
        last: The last SST month, as YYYY-MM.
        bulletins: Also write each month's bulletin.
    """
    home = Home()
    months = backfills.month_range(Month.parse(first), Month.parse(last))
    with alerts.on_failure(home, "A backfill"):
        prepared, failures = jobs.prepare_all(home)
        outcome = as_task(backfills.backfill)(
            prepared,
            sources.sst_source(home),
            sources.ObservedSource(home),
            months,
            with_bulletins=bulletins,
        )
        get_run_logger().info(outcome)
        if failures:
            raise failures[0]
    return outcome


@flow(name="tidings-retrain")
def retrain(predictand: str = "temperature") -> str:
    """Fit a new model to the current records, and promote it unless it falls short of the one in service.

    Args:
        predictand: What the model forecasts.
    """
    home = Home()
    quantity = predictands.named(predictand)
    with alerts.on_failure(home, f"Retraining the {quantity.name} model"):
        return as_task(retraining.retrain)(home, quantity)
