"""Station files of IRI's Climate Predictability Tool, version 10: a table under a line of tags."""

import io
import re
from dataclasses import replace

from tidings.concepts import units
from tidings.errors import InputError
from tidings.ingest import titles
from tidings.ingest.observed.tables import layouts, sheets
from tidings.ingest.readings import Readings, Request


def is_cpt(head: str) -> bool:
    return head.lstrip().startswith("xmlns:cpt")


def read(text: str, name: str, request: Request) -> Readings:
    _, *fields = re.split(r"^(?=cpt:field=)", text, flags=re.M)
    if not fields:
        raise InputError(f"{name} has no line that begins with cpt:field=. Export it from CPT again.")
    described = {}
    for field in fields:
        line, _, body = field.partition("\n")
        tags = {tag: value.strip() for tag, value in re.findall(r"cpt:(\w+)=([^,]*)", line)}
        if tags.get("row") != "T" or "C" in tags:
            raise InputError(
                f"{name} is a CPT grid or forecast. Give a file of station observations, or the grid as "
                "netCDF."
            )
        described[titles.read(tags["field"])._replace(unit=units.meant_by(tags.get("units", "")))] = (
            tags,
            body,
        )
    (title,) = request.choose(list(described), name, one=True)
    tags, body = described[title]
    if season := re.search(r"^\d{4}-\d\d/[\d-]+", body, re.M):
        raise InputError(
            f"{name} holds seasons, such as {season[0]}. Tidings makes its own from months: export those."
        )
    if "units" in tags and not (title.unit or request.unit):
        raise InputError(
            f"{name} is in {tags['units']!r}, which is not a unit that Tidings knows. Give "
            f"--units, as one of {units.choices(request.predictand.units)}."
        )
    separator = next((mark for mark in "\t," if mark in body), " ")
    sheet = sheets.read(io.StringIO(f"\nmonth{separator}{body.lstrip(separator + ' ')}"), name)
    found = layouts.read(sheet, replace(request, variable=None))
    table = found.table.mask(found.table == float(tags.get("missing", "nan")))
    return replace(found, table=table, layout="IRI CPT v10 stations", unit=title.unit, description=title.text)
