"""A job's guidance: the files, folders and URLs that the command names, or else the settings."""

import logging
import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from tidings.concepts.months import Month
from tidings.concepts.periods import Window
from tidings.concepts.predictands import Predictand
from tidings.errors import InputError, TidingsError
from tidings.forecast.card import how_to_add
from tidings.forecast.guidance import Guided
from tidings.forecast.model import Model
from tidings.geography.places import name_key
from tidings.ingest import guidance
from tidings.ingest.guidance import Guidance
from tidings.ingest.observed import guidance_files, reader
from tidings.ingest.records import Observed
from tidings.service.sources import ObservedSource
from tidings.store.files.guidance_files import Supply
from tidings.training import guidance_sources
from tidings.training.plans import Plan
from tidings.urls import is_url

log = logging.getLogger(__name__)


def read(
    source: ObservedSource,
    typed: str,
    predictand: Predictand | None,
    seasons: Sequence[Window],
    *,
    is_a_setting: bool = False,
) -> list[Guidance]:
    """The files at one address, which may come after `NAME=`."""
    named = None if Path(typed).exists() else re.fullmatch(r"\s*(\w[\w. -]{0,39}?)\s*=\s*(.+)", typed)
    address = named[2] if named else typed
    root = source.local_copy(str(source.home.locate(address)) if is_a_setting else address)
    files = []
    with tempfile.TemporaryDirectory() as scratch:
        for path in reader.files_in(root, Path(scratch)):
            title = Path(unquote(urlsplit(address).path)).name if is_url(address) else path.name
            file = guidance_files.read(path, title, predictand, seasons)
            files.append(replace(file, name=named[1], is_named=True) if named else file)
            if predictand:
                file.require(predictand)
    if not files:
        raise InputError(f"{root.name} has no files.")
    return files


def holds_guidance(source: ObservedSource, address: str) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        return any(
            map(guidance_files.is_guidance, reader.files_in(source.local_copy(address), Path(scratch)))
        )


def for_training(source: ObservedSource, predictand: Predictand, seasons: Sequence[Window]) -> list[Guidance]:
    addresses = source.guidance or source.home.settings.guidance_of(predictand)
    is_a_setting = not source.guidance
    files = []
    for address in addresses:
        files += read(source, address, predictand, seasons, is_a_setting=is_a_setting)
    joined = guidance.joined(files)
    for name, of_model in guidance.by_model(joined).items():
        log.info("The guidance %s is from %s.", name, ", ".join(file.title for file in of_model))
    return joined


def with_guidance(plan: Plan, source: ObservedSource, observed: Observed) -> Plan:
    """Guidance that does not fit the plan is refused."""
    plan = replace(plan, guidance=for_training(source, observed.predictand, list(plan.leads)))
    guidance_sources.require_fitting(plan, observed.domain)
    return plan


def supply(source: ObservedSource, model: Model, months: Sequence[Month]) -> Supply | None:
    """What the command names must suit the model. A source of the settings that fails is done without."""
    card = model.card
    if not (guided := model.statistics.guided):
        if source.guidance:
            raise InputError(
                f"The model {card.id} was trained without guidance.", how_to_add(card, "--guidance FILE")
            )
        return None
    seasons = [window for window in model.windows if window.is_named]
    files = list[Guidance]()
    if source.guidance:
        files = [file for typed in source.guidance for file in read(source, typed, card.quantity, seasons)]
        slots = sorted({(month % 12, horizon) for month in months for horizon in model.horizons_from(month)})
        guidance_sources.require_slots(files, slots)
    elif any(guided.wanted(dynamical, month) for dynamical in guided.sources for month in months):
        for address in source.home.settings.guidance_of(card.quantity):
            try:
                files += read(source, address, card.quantity, seasons, is_a_setting=True)
            except TidingsError as error:
                log.warning("The %s forecast goes without some guidance. %s", card.predictand, error)
    return Supply.of(guided, list(_matched(files, guided, is_strict=bool(source.guidance))), months)


def _matched(files: Sequence[Guidance], guided: Guided, *, is_strict: bool) -> Iterator[Guidance]:
    """Under the names that the model knows, the newest file first, so that a corrected forecast counts.

    A short file of an unknown name is this year's forecast of the only model, if there is only one.
    """
    known = {name_key(source.name): source.name for source in guided.sources}
    for file in sorted(files, key=lambda file: len(file.years)):
        name = known.get(name_key(file.name))
        is_alone = len(guidance.by_model(files)) == 1 or len(file.years) < guidance.FEWEST_YEARS
        if not name and len(known) == 1 and is_alone and not file.is_named:
            name = guided.sources[0].name
        if name:
            yield replace(file, name=name)
            continue
        names = ", ".join(known.values())
        cause = f"{file.title} is taken for the guidance {file.name}, and the model knows only {names}."
        if is_strict:
            raise InputError(cause, "If it is one of those, name it, as --guidance NAME=FILE.")
        log.warning("%s", cause)
