"""The daily poll: work out what is missing, do it, and tell the operator what could not be done."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from tidings.concepts import months
from tidings.concepts.months import Month
from tidings.delivery import posting, sending
from tidings.errors import NotPublishedError, TidingsError, UnavailableError
from tidings.ingest.records import SstSource
from tidings.publish import bulletin_files
from tidings.service import alerts, backfill, jobs, monthly, sources, trigger_records, verification
from tidings.service.jobs import Job
from tidings.service.monthly import Step
from tidings.service.sound_sst import SoundSst
from tidings.store.database import queries, runs
from tidings.store.home import Home
from tidings.store.standing import Revision

# A longer gap is filled as a backfill, with no bulletins.
CATCH_UP_MONTHS = 24


def poll(home: Home, step: Step = monthly.directly) -> str:
    """Each stage runs even if one before it failed. What to do is read from the store, so a rerun resumes."""
    with alerts.on_failure(home, "The daily poll"), home.lock("poll"), runs.recorded(home, "poll") as run:
        _Poll(home, step, run.notes).run()
    alerts.heartbeat()
    return " ".join(run.notes)


def find_newest(source: SstSource) -> Month:
    return source.newest()


class _Poll:
    def __init__(self, home: Home, step: Step, notes: list[str]) -> None:
        self.home = home
        self.step = step
        self.notes = notes
        self.observed = sources.ObservedSource(home)
        self.failures: list[str] = []
        self.is_waiting = False

    @contextmanager
    def stage(self) -> Iterator[None]:
        try:
            yield
        except NotPublishedError as error:
            self.notes.append(str(error))
        except (TidingsError, OSError) as error:
            self.failures.append(str(error))

    def run(self) -> None:
        home = self.home
        step = self.step
        with self.stage():
            prepared, unprepared = jobs.prepare_all(home)
            self.failures += map(str, unprepared)
            ready = [step(jobs.register)(job) for job in prepared]
            source = sources.sst_source(home)
            self.issue_missing(ready, source, step(find_newest)(source))
            alerts.if_refused(home, source.refusals)
        if stored := self.months_dealt_with():
            with self.stage():
                self.notes.append(step(verification.verify)(home, self.observed))
            if home.settings.triggers:
                step(trigger_records.refresh)(self.observed)
            with self.stage():
                step(bulletin_files.write_missing)(home, self.awaiting_bulletins(stored[-1]))
            with self.stage():
                if sent := step(sending.deliver)(home, only_follow_ups=self.is_waiting):
                    self.notes.append(posting.summary(sent))
        alerts.if_not_issued(home)
        alerts.if_triggers_missed(home)
        alerts.ask_for_approval(home)
        alerts.if_observations_refused(home, self.observed.refusals)
        if self.failures:
            raise UnavailableError(" ".join(dict.fromkeys(self.failures)))

    def issue_missing(self, ready: Sequence[Job], source: SstSource, newest: Month) -> None:
        """Also reads the last two months again, since providers revise them."""
        before = self.months_dealt_with()
        missed = before[-1].plus(1).through(newest - 1) if before else []
        missed = missed if len(missed) <= CATCH_UP_MONTHS else []
        rechecked = [newest.plus(-1)] if newest - 1 in before else []
        # In the order of the months, so that each map is compared with a sound one before it.
        for month in missed:
            with self.stage():
                self.issue(ready, source, month)
        for job in ready:
            with self.stage():
                self.fill_history(job, source, newest)
        for month in (*rechecked, newest):
            with self.stage():
                self.issue(ready, source, month, may_wait=month not in before and month == newest)

    def issue(self, ready: Sequence[Job], source: SstSource, month: Month, *, may_wait: bool = False) -> None:
        if not (ready := [job for job in ready if job.model.card.forecasts_from(month)]):
            return
        sound = SoundSst(self.home)
        sst = self.step(monthly.fetch_sst)(source, month, sound)
        stored = queries.revisions(self.home.database, month, month, predictand=None)
        # A model that was just trained on a month has nothing to add to its forecast, unless the SST has
        # changed.
        newest = {one.predictand: one for one in sorted(stored, key=lambda one: one.number) if not one.trial}
        known = {name for name, one in newest.items() if one.digest == sst.digest}
        known |= {one.predictand for one in stored if one.digest == sst.digest and one.state == "withdrawn"}
        wanted = [job for job in ready if job.predictand not in known or month > job.model.card.last_month]
        wanted = self.step(jobs.with_observations)(wanted, self.observed, month, month, sound)
        wanted = jobs.with_guidance(wanted, self.observed, [month])
        if may_wait and self.waits(wanted, month):
            return
        new: list[Revision] = []
        for job in wanted:
            with self.stage():
                revision = monthly.store_month(job, sst, self.step)
                if revision.trial:
                    self.failures.append(
                        f"The forecast from {month} is only a trial, because {revision.withheld}."
                    )
                elif revision not in stored:
                    done = (
                        "Held" if revision.state == "held" else "Revised" if revision.number > 1 else "Issued"
                    )
                    done = "Awaiting approval:" if revision.awaits_approval else done
                    self.notes.append(f"{done} {revision.label}.")
                    new.append(revision)
        if new and stored:
            self.step(bulletin_files.after_change)(self.home, [month])

    def waits(self, wanted: Sequence[Job], month: Month) -> bool:
        """Whether to put off the forecast because the month's observations or guidance are not out, or not
        sound. Of observations, it waits only for the first predictand's.
        """
        deadline = month.plus(1).day(self.home.settings.schedule.observations_day)
        if months.now() >= deadline:
            return False
        awaited = [f"its observed {job.predictand}" for job in wanted[:1] if self.expects_more(job, month)]
        for job in wanted:
            if job.guidance and self.home.settings.guidance_of(job.model.card.quantity):
                awaited += [f"the guidance {use.name}" for use in job.guidance.uses[month] if use.fault]
        self.is_waiting = bool(awaited)
        if awaited:
            self.notes.append(
                f"The SST of {month} is out. Waiting until {deadline:%Y-%m-%d} for {' and '.join(awaited)}."
            )
        return self.is_waiting

    def expects_more(self, job: Job, month: Month) -> bool:
        """A source that has never been read is not waited for."""
        if job.snapshot:
            return job.snapshot.observed.last_month < month
        was_read = any(one.recent for one in queries.revisions(self.home.database, predictand=job.predictand))
        return jobs.may_observe(job, self.observed) and was_read

    def fill_history(self, job: Job, source: SstSource, newest: Month) -> None:
        """Every month since the model's training, so that there is a track record from the first day."""
        stored = queries.revisions(self.home.database, predictand=job.predictand)
        done = {one.month for one in stored if one.model == job.model.card.id and not one.trial}
        wanted = [
            month
            for month in job.model.card.last_month.plus(1).through(newest - 1)
            if month not in done and job.model.card.forecasts_from(month)
        ]
        if not wanted:
            return
        outcome = self.step(backfill.store_months)([job], source, self.observed, wanted)
        if outcome.stored:
            self.notes.append(f"Backfilled {len(outcome.stored)} months of {job.predictand}.")
        if faults := [error for error in outcome.failed.values() if not isinstance(error, NotPublishedError)]:
            raise UnavailableError(f"{len(faults)} past months could not be done. The first: {faults[0]}")

    def months_dealt_with(self) -> list[Month]:
        """The months that the service has stored, whether or not it published them."""
        return [one.month for one in queries.of_the_service(self.home.database)]

    def awaiting_bulletins(self, newest: Month) -> list[Month]:
        """From the last month that has a bulletin to the newest.

        The month before the newest is included if it has a bulletin, since its SST may have been revised.
        """
        recent = queries.revisions(
            self.home.database, newest.plus(-CATCH_UP_MONTHS - 1), newest, predictand=None
        )
        written = [one.month for one in recent if (self.home.bulletins / one.bulletin).exists()]
        return (newest.plus(-1) if newest - 1 in written else max(written, default=newest)).through(newest)
