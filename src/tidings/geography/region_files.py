"""A user's regions, from GeoJSON, a shapefile or a GeoPackage."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
import shapely.affinity
import shapely.geometry

from tidings.errors import InputError, require_extra
from tidings.geography.areas import Area
from tidings.geography.places import clean_name, name_key

MAX_BYTES = 200 * 2**20
MAX_REGIONS = 5_000
# An outline is simplified to this share of its width, but to no more than these degrees.
DETAIL_SHARE = 1 / 500
COARSEST_DEGREES = 0.01
# No edge is longer than this, so that it is as good as straight on any map.
LONGEST_EDGE_DEGREES = 0.25
_READ_BY_GDAL = (".shp", ".gpkg", ".zip")
_REPROJECT = "Save it with longitudes and latitudes, in WGS 84 (EPSG:4326)."


class _Feature(NamedTuple):
    properties: Mapping[str, Any]
    shape: shapely.Geometry | None


def read_regions(path: Path, name_field: str) -> list[Area]:
    if not path.is_file():
        raise InputError(f"There is no file of regions at {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path.name} is over {MAX_BYTES >> 20} MB. Simplify its outlines.")
    features = list(_from_gdal(path) if path.suffix.lower() in _READ_BY_GDAL else _from_geojson(path))
    if not 0 < len(features) <= MAX_REGIONS:
        raise InputError(f"{path.name} has {len(features):,} regions. Give from 1 to {MAX_REGIONS:,}.")
    names = _names(features, name_field, path.name)
    return [_region(name, feature.shape, path.name) for name, feature in zip(names, features, strict=True)]


def _from_geojson(path: Path) -> Iterator[_Feature]:
    try:
        content = json.loads(path.read_bytes())
        for feature in [content] if content["type"] == "Feature" else content["features"]:
            properties = ({"id": feature["id"]} if "id" in feature else {}) | (
                feature.get("properties") or {}
            )
            yield _Feature(properties, feature["geometry"] and shapely.geometry.shape(feature["geometry"]))
    except (ValueError, LookupError, TypeError, AttributeError, shapely.errors.ShapelyError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{path.name} is not a GeoJSON collection of features: {cause}. A shapefile or a GeoPackage must "
            f"end in {', '.join(_READ_BY_GDAL)}."
        ) from None


def _from_gdal(path: Path) -> Iterator[_Feature]:
    require_extra("regions", f"Reading {path.name}")
    import pyogrio.raw

    try:
        layers = [name for name, kind in pyogrio.list_layers(path) if kind]
        if len(layers) != 1:
            raise InputError(
                f"{path.name} has {len(layers)} layers of shapes. Save the regions' layer alone."
            )
        about, _, shapes, columns = pyogrio.raw.read(path, layer=layers[0])
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise InputError(f"{path.name} cannot be read: {error}") from None
    for at, shape in enumerate(shapely.from_wkb(shapes)):
        yield _Feature(
            {name: column[at] for name, column in zip(about["fields"], columns, strict=True)}, shape
        )


def _names(features: list[_Feature], name_field: str, file: str) -> list[str]:
    fields = list(dict.fromkeys(field for feature in features for field in feature.properties))
    matching = [field for field in fields if field.casefold() == name_field.casefold()]
    if not matching:
        raise InputError(
            f"The regions of {file} have no property {name_field!r}: they have "
            f"{', '.join(fields[:20]) or 'none'}. "
            "Say which one names them, with --name-field, or name_field in the settings."
        )
    field = name_field if name_field in matching else matching[0]
    names = dict[str, str]()
    for number, feature in enumerate(features, 1):
        value = feature.properties.get(field)
        if value is None or value != value or not str(value).strip():  # NaN is GDAL's empty number
            raise InputError(f"Region {number} of {file} has no {field!r}. Give each a name.")
        name = clean_name(f"{value:.15g}" if isinstance(value, float) else str(value))
        if name_key(name) in names:
            raise InputError(
                f"{file} has two regions called {name!r}. Merge them, or choose a property that tells them "
                "apart, with --name-field."
            )
        names[name_key(name)] = name
    return list(names.values())


def _region(name: str, shape: shapely.Geometry | None, file: str) -> Area:
    polygons = _polygons(shape)
    points = shapely.get_coordinates(polygons)
    if not (abs(points) <= (360, 90.001)).all():
        x, y = points[np.argmin((abs(points) <= (360, 90.001)).all(1))]
        fault = "puts latitude first" if abs(x) <= 90 and abs(y) <= 360 else "has projected coordinates"
        raise InputError(f"{file} {fault}: {name} has a point at {x:g}, {y:g}. {_REPROJECT}")
    whole = shapely.union_all([piece for polygon in polygons for piece in _within_180(polygon)])
    if not whole.area:
        raise InputError(f"{name} in {file} has no area. A region must be a polygon.")
    simple = whole.simplify(min(DETAIL_SHARE * whole.area**0.5, COARSEST_DEGREES))
    parts = _polygons(shapely.orient_polygons(simple.segmentize(LONGEST_EDGE_DEGREES)))
    inside = max(parts, key=lambda part: part.area).representative_point()
    rings = [shapely.get_coordinates(ring).astype(np.float32) for ring in shapely.get_rings(parts)]
    return Area.region(name, (round(inside.y, 4), round(inside.x, 4)), rings)


def _polygons(shape: shapely.Geometry | None) -> list[shapely.Polygon]:
    parts = shapely.get_parts(shapely.get_parts(shape))  # a collection may hold multipolygons
    return [part for part in parts if isinstance(part, shapely.Polygon) and not part.is_empty]


def _within_180(polygon: shapely.Polygon) -> Iterator[shapely.Polygon]:
    """Its valid pieces between 180°W and 180°E. A step of over 180° is one across that meridian."""
    shell, *holes = (shapely.get_coordinates(ring) for ring in shapely.get_rings(polygon))
    unwrapped = np.column_stack([np.unwrap(shell[:, 0], period=360), shell[:, 1]])
    if abs(unwrapped[0, 0] - unwrapped[-1, 0]) < 1 and np.ptp(unwrapped[:, 0]):  # else it circles the globe
        shell = unwrapped
        for hole in holes:
            hole[:, 0] = (hole[:, 0] - shell[:, 0].min()) % 360 + shell[:, 0].min()
    valid = shapely.make_valid(shapely.Polygon(shell, holes), method="structure")
    if abs(shell[:, 0]).max() <= 180:
        yield from _polygons(valid)
        return
    for turn in (-360, 0, 360):
        yield from _polygons(shapely.affinity.translate(valid, turn) & shapely.box(-180, -90, 180, 90))
