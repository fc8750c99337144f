"""Named seasons and regions: their ranges, what a record of one season costs, and their speed."""

import time
from collections.abc import Iterator

from benchmarks.harness import Cost, Inputs, Target, header, in_turns, row, tidings
from benchmarks.networks import records
from tidings.concepts import periods
from tidings.concepts.months import Month
from tidings.concepts.predictands import RAINFALL, TEMPERATURE
from tidings.geography.region_files import read_regions
from tidings.ingest.observed.reader import read_observed
from tidings.ingest.readings import Request
from tidings.ingest.records import Observed, SstRecord
from tidings.publish.reports import inspection
from tidings.publish.words.numerals import estimate
from tidings.recipes import OUTLOOK
from tidings.skill import seasonal
from tidings.training import hindcast, references
from tidings.training.plans import Plan

BY_LENGTH = {2: ("JF", "MA", "JA", "ON"), 4: ("FMAM", "JJAS", "DJFM"), 5: ("MJJAS", "NDJFM")}


def _cases(sst: SstRecord, observed: Observed, names: tuple[str, ...], years: range) -> seasonal.Cases:
    plan = Plan(OUTLOOK, {periods.season(name): [3] for name in names})
    span = Month.of(years[0], 1), Month.of(years[-1], 12)
    return references.as_cases(hindcast.as_if_live(sst, observed, *span, plan), observed)


def _figures(cases: seasonal.Cases) -> list[str]:
    scores = seasonal.summary(cases)
    return [f"{len(cases['sd']):,}", estimate(scores["ocean_gain"]), estimate(scores["cover_80"], ".0%")]


def skill(inputs: Inputs) -> Iterator[str]:
    both = {
        path.name: records(inputs, path, what)
        for path, what in ((inputs.globe, TEMPERATURE), (inputs.rain, RAINFALL))
    }
    yield header("Record", "Trained on", "Forecasts", "Gain", "Inside the 80% range")
    for name, (sst, whole) in both.items():
        whole, parts = whole.until(Month.of(1994, 12)), {"Every month": [], "The season alone": []}
        for typed in ("JJAS", "DJFM"):
            start = periods.season(typed).start
            alone = whole.without(month for month in whole.months if (month + 1 - start) % 12 >= 4)
            for own, observed in zip(parts.values(), (whole, alone), strict=True):
                own.append(_cases(sst, observed, (typed,), range(1975, 1995)))
        for kind, own in parts.items():
            yield row(name, kind, *_figures(seasonal.joined(own)))
    yield header("Record", "Seasons", "Forecasts", "Gain", "Inside the 80% range")
    for name, (sst, observed) in both.items():
        for months, names in BY_LENGTH.items():
            yield row(
                name,
                f"{len(names)} of {months} months",
                *_figures(_cases(sst, observed, names, range(1995, 2020))),
            )


def regions(inputs: Inputs) -> Iterator[Target]:
    outlines, ready = inputs.regions(300), inputs.scratch / "ready.csv"
    start = time.perf_counter()
    request = Request(Month.of(1950, 1), regions=read_regions(outlines, "name"), only_regions=True)
    observed = read_observed(inputs.gistemp, request)
    reading = time.perf_counter() - start
    ready.write_text(inspection.as_csv(observed))

    def run(*options: object) -> Cost:
        span = "--from", "1995-01", "--to", "2019-12", "--lead", 3, "--out", inputs.scratch / "regions.csv"
        return tidings(inputs.scratch / "regional", "hindcast", "--sst", inputs.spliced, *span, *options)

    ours, plain = in_turns(
        [
            lambda _: run("--observed", inputs.gistemp, "--regions", outlines),
            lambda _: run("--observed", ready),
        ],
        3,
    )
    yield Target(
        f"`hindcast` of {len(observed.sites)} regions of a grid, over that of as many ready series",
        f"{ours}, with {reading:.2g} s to read and average; ready {plain}",
        ours.seconds / plain.seconds,
        1.5,
    )
