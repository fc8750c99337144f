"""The blend with a dynamical model beside africas2s's CCA on the same guidance: skill and run time."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.harness import Inputs, header, python, row, tidings
from benchmarks.networks import records
from tidings.concepts import periods
from tidings.concepts.months import Month
from tidings.concepts.predictands import RAINFALL
from tidings.geography.domains import Domain
from tidings.ingest.guidance import Guidance
from tidings.ingest.observed import guidance_files
from tidings.publish.reports.guidance_scores import Comparison
from tidings.publish.words.numerals import estimate
from tidings.recipes import OUTLOOK
from tidings.skill import seasonal
from tidings.training import hindcast, references
from tidings.training.plans import Plan

RULES = {"north": "CCA, modes by North's rule", "search": "CCA, modes by cross-validation"}
SHUFFLES = 10


def _as_cases(path: Path, ours: seasonal.Cases, domain: Domain) -> seasonal.Cases:
    """The peer's forecasts for our cases, so that both are scored against the same tercile edges."""
    saved = np.load(path)
    rows, columns = (
        abs(saved[name][:, None] - sites[ours["position"]]).argmin(0)
        for name, sites in (("lat", domain.lat), ("lon", domain.lon))
    )
    years = np.searchsorted(saved["years"], ours["sst_month"] // 12)
    mean, sd = saved["forecasts"][years, :, rows, columns].T
    return {**ours, "departure": mean - ours["normal"], "sd": sd}


def _shuffled(file: Guidance, seed: int) -> Guidance:
    """Noise that looks like guidance: each year gets another year's map."""
    maps = np.random.default_rng(seed).permutation(np.array(list(file.maps.values())))
    return replace(file, maps=dict(zip(file.maps, maps, strict=True)))


def table(inputs: Inputs) -> Iterator[str]:
    """June to September over South Asia, at lead 3. The slower peer takes minutes, so each is timed once."""
    path, observed_path = (inputs.data / f"guidance/jjas_{name}.tsv" for name in ("cancm4i", "observed"))
    sst, observed = records(inputs, observed_path, RAINFALL)
    file = guidance_files.read(path, path.name, RAINFALL, [])

    def compared(guidance: Guidance) -> Comparison:
        plan = Plan(OUTLOOK, {periods.season("JJAS"): [3]}, guidance=[guidance], compares_predictors=True)
        made = hindcast.cross_validated(sst, observed, Month.of(1980, 4), Month.of(2020, 4), plan)
        return Comparison.of(references.as_cases(made, observed))

    real = compared(file)
    ours = tidings(
        inputs.home("guidance"),
        *["hindcast", "--predictand", "rainfall", "--sst", inputs.spliced, "--observed", observed_path],
        *["--guidance", path, "--lead", 3, "--cross-validate", "--from", "1980-04", "--to", "2020-04"],
        *["--units", "mm", "--out", inputs.scratch / "guided.csv"],
    )
    yield header(f"{len(real.cases['sd']):,} forecasts", "RPSS", "The blend is ahead by", "Run time")
    scores = {name: estimate(own["rpss"]) for name, own in real.scores.items()}
    yield row("Blend", scores["Blend"], "", f"{ours.seconds:.0f} s")
    yield row("Ocean alone", scores["Ocean alone"], estimate(real.margin), "")
    yield row("Guidance alone", scores["Guidance alone"], "", "")
    for rule, title in RULES.items():
        out = inputs.scratch / f"{rule}.npz"
        cost = python("-m", "benchmarks.cca_on_guidance", path, observed_path, out, rule)
        theirs = _as_cases(out, real.cases, observed.domain)
        yield row(
            title,
            estimate(seasonal.skill_scores(theirs)["rpss"]),
            estimate(seasonal.rpss_margin(real.cases, theirs)),
            f"{cost.seconds:.0f} s, {cost.seconds / ours.seconds:.1f} times as long",
        )
    changes = [compared(_shuffled(file, seed)).margin.value for seed in range(SHUFFLES)]
    yield f"\nShuffled guidance changes the RPSS by {', '.join(f'{one:+.4f}' for one in changes)}."
