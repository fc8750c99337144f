"""The deployments, their schedule, and the worker that runs them. `tidings serve` starts this module."""

import asyncio

from prefect import Flow
from prefect.deployments import arun_deployment
from prefect.deployments.runner import RunnerDeployment
from prefect.runner import Runner
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from tidings.flows import jobs
from tidings.store.home import Home


def deployments(home: Home) -> list[RunnerDeployment]:
    schedule = home.settings.schedule
    daily = Cron(schedule.cron, timezone=schedule.timezone)
    flows: list[tuple[Flow[..., str], str]] = [
        (jobs.monthly, "daily"),
        (jobs.backfill, "manual"),
        (jobs.retrain, "manual"),
    ]
    return [
        RunnerDeployment.from_flow(
            flow,
            name,
            schedule=daily if name == "daily" else None,
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        for flow, name in flows
    ]


async def work(home: Home) -> None:
    """One run at a time, starting with a poll. The schedule stays on, for whichever worker comes next."""
    runner = Runner(name="tidings", limit=1, pause_on_shutdown=False)
    ids = [await runner.aadd_deployment(deployment) for deployment in deployments(home)]
    await arun_deployment(ids[0], timeout=0)
    await runner.start()


if __name__ == "__main__":
    asyncio.run(work(Home()))
