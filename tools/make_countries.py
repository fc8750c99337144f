"""Make the names and outlines of the countries that tidings.geography ships.

Usage: make_countries.py countries-10m.json

The file is Natural Earth's 1:10m countries as TopoJSON, from the npm package world-atlas 2.0.2. Needs
pycountry.
"""

import csv
import json
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import pycountry
import shapely

from tidings import geography
from tidings.geography.outlines import POINTS_A_DEGREE

TOLERANCES = {"fine": 0.01, "coarse": 0.15}
# Natural Earth's areas that have no ISO number.
UNNUMBERED = {
    "Somaliland": "SOM",
    "N. Cyprus": "CYP",
    "Cyprus U.N. Buffer Zone": "CYP",
    "Kosovo": "XKX",
    "Baikonur": "KAZ",
}
# Territories that Natural Earth draws as part of a distant country, and a box (west, south, east, north) for
# each.
APART = {
    "GUF": ("FRA", (-55, 1, -51, 7)),
    "GLP": ("FRA", (-62, 15.5, -60, 17)),
    "MTQ": ("FRA", (-62, 14, -60, 15.2)),
    "REU": ("FRA", (54, -22, 57, -20)),
    "MYT": ("FRA", (44, -14, 46, -12)),
    "SJM": ("NOR", (-10, 70.5, 5, 72), (5, 73, 40, 82)),
    "BES": ("NLD", (-70, 11, -62, 19)),
}
# The usual name comes first.
NAMES = {
    "ALA": "Åland", "BRN": "Brunei", "CIV": "Côte d'Ivoire|Ivory Coast",
    "COG": "Republic of the Congo|Congo-Brazzaville",
    "COD": "Democratic Republic of the Congo|DR Congo|DRC|Congo-Kinshasa", "CPV": "Cabo Verde|Cape Verde",
    "FLK": "Falkland Islands", "FSM": "Micronesia", "GBR": "United Kingdom|UK|Britain|Great Britain",
    "MAF": "Saint Martin", "MMR": "Myanmar|Burma", "PSE": "Palestine", "RUS": "Russia", "SHN": "Saint Helena",
    "STP": "São Tomé and Príncipe", "SWZ": "Eswatini|Swaziland", "SXM": "Sint Maarten",
    "TLS": "Timor-Leste|East Timor",
    "TUR": "Türkiye|Turkey", "USA": "United States|US", "ARE": "United Arab Emirates|UAE",
    "VAT": "Vatican City",
    "VGB": "British Virgin Islands", "VIR": "US Virgin Islands", "XKX": "Kosovo",
}  # fmt: skip
LEFT_OUT = ("ATA", "UMI")


def areas(topology: dict) -> dict[str, shapely.Geometry]:
    scale, shift = (topology["transform"][key] for key in ("scale", "translate"))
    arcs = [np.cumsum(arc, 0) * scale + shift for arc in topology["arcs"]]

    def ring(numbers: list[int]) -> np.ndarray:
        points = np.vstack([arcs[number] if number >= 0 else arcs[~number][::-1] for number in numbers])
        return np.column_stack([np.unwrap(points[:, 0], period=360), points[:, 1]])

    parts = defaultdict(list)
    for area in topology["objects"]["countries"]["geometries"]:
        known = pycountry.countries.get(numeric=area.get("id", ""))
        code = known.alpha_3 if known else UNNUMBERED.get(area["properties"]["name"])
        if code is None or code in LEFT_OUT:
            continue
        for outer, *holes in area["arcs"] if area["type"] == "MultiPolygon" else [area["arcs"]]:
            if len(np.unique(ring(outer), axis=0)) < 3:  # rounding has left only a dot
                parts[code].append(shapely.Point(ring(outer)[0]).buffer(0.005, quad_segs=1))
                continue
            polygon = shapely.make_valid(
                shapely.Polygon(ring(outer), [ring(hole) for hole in holes if len(ring(hole)) > 3])
            )
            for turn in (-360, 0, 360):  # what crosses 180° is cut there
                turned = shapely.transform(polygon, lambda points, turn=turn: points + np.array([turn, 0]))
                parts[code].append(turned.intersection(shapely.box(-180, -90, 180, 90)).buffer(0))
    whole = {code: shapely.union_all(shapes) for code, shapes in parts.items()}
    for code, (owner, *boxes) in APART.items():
        box = shapely.union_all([shapely.box(*edges) for edges in boxes])
        whole[code], whole[owner] = whole[owner] & box, whole[owner] - box
    return {code: shape for code, shape in sorted(whole.items()) if shape.area}


def names(code: str) -> list[str]:
    known = pycountry.countries.get(alpha_3=code)
    listed = [getattr(known, kind, "") for kind in ("common_name", "name", "official_name")]
    # Two countries are called Congo.
    return [
        name
        for name in dict.fromkeys([*NAMES.get(code, "").split("|"), *listed])
        if name not in ("", "Congo")
    ]


def main(path: str) -> None:
    folder, countries = Path(geography.__file__).parent, areas(json.loads(Path(path).read_bytes()))
    with (folder / "countries.csv").open("w", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["code", "lat", "lon", "names"])
        for code, shape in countries.items():
            point = max(shapely.get_parts(shape), key=lambda part: part.area).representative_point()
            writer.writerow([code, round(point.y, 2), round(point.x, 2), "|".join(names(code))])

    # Differences between neighbours compress far better than the numbers do.
    arrays = {}
    for detail, tolerance in TOLERANCES.items():
        rings = [
            (at, np.array(ring.coords))
            for at, shape in enumerate(countries.values())
            for part in shapely.get_parts(shapely.orient_polygons(shape.simplify(tolerance)))
            if part.area > tolerance**2 * 4 or part.area > shape.area / 20 or detail == "fine"
            for ring in shapely.get_rings(part)
        ]
        points = (np.vstack([ring for _, ring in rings]) * POINTS_A_DEGREE).round().astype(np.int32)
        arrays[f"{detail}_steps"] = np.diff(points, axis=0, prepend=0).astype(np.int32).T.copy()
        arrays[f"{detail}_counts"] = np.array([len(ring) for _, ring in rings], np.int32)
        arrays[f"{detail}_countries"] = np.array([at for at, _ in rings], np.int16)
    np.savez_compressed(folder / "countries.npz", **arrays)


if __name__ == "__main__":
    main(*sys.argv[1:])
