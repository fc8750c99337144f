"""Maps of the ocean and of a model's own area, as PNG.

A page sets a map's key as text, so that it stays legible on a phone. A map that is given a title stands
alone, and has its key drawn under it.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import font_manager, patheffects
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch, Rectangle
from matplotlib.path import Path

from tidings.geography import coasts, land, outlines
from tidings.geography.domains import Domain, Grid
from tidings.publish.drawing import frames, legends, placement
from tidings.publish.drawing.frames import Frame
from tidings.publish.drawing.legends import Shading
from tidings.publish.drawing.pictures import DPI, HALF_PAGE_DPI, HALF_PAGE_INCHES, INK, png

type Point = tuple[float, float]
WIDTH_INCHES = 9.0
TITLE_INCHES = 0.75
LINE_INCHES = 0.27
SEA = "#e3eef6"
BARE_LAND = "#c9ced3"
BORDER = "#4d5761"
MOST_STATIONS_NAMED = 25
MOST_STATIONS_NUMBERED = 80
NAME_POINTS = 8
_HATCHING = {"hatch": "////", "ec": (0.2, 0.2, 0.2, 0.55), "hatch_linewidth": 0.5}
_HALO = patheffects.withStroke(linewidth=2.5, foreground="white")
_LABEL = {"ha": "center", "va": "center", "path_effects": [_HALO], "parse_math": False, "zorder": 6}
_WORLD = Grid.world()
_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)]) / 2


class _Map:
    def __init__(self, frame: Frame, shading: Shading, title: str, inches: float = WIDTH_INCHES) -> None:
        self.frame = frame
        self.shading = shading
        self.inches = inches
        height = inches / frame.aspect
        above, below = (TITLE_INCHES, LINE_INCHES * (3 + len(shading.marks))) if title else (0, 0)
        whole = above + height + below
        self.figure = Figure(figsize=(inches, whole))
        self.axes = self.figure.add_axes((0, below / whole, 1, height / whole))
        self.axes.set(xlim=(frame.west, frame.west + frame.span), ylim=(frame.south, frame.north))
        self.axes.set_axis_off()
        if title:
            heading, _, subtitle = title.partition("\n")
            self._write(0.15, whole - 0.33, heading, size=15, weight="bold")
            self._write(0.15, whole - 0.6, subtitle, size=10)
            self._draw_key(below)

    def _write(self, x: float, y: float, text: str, **style: object) -> None:
        inches = self.figure.dpi_scale_trans
        self.figure.text(x, y, text, transform=inches, parse_math=False, color=INK).set(**style)

    def _draw_key(self, top: float) -> None:
        left = 0.15
        width = 0.42
        for ramp in self.shading.ramps:
            self._write(left, top - 0.25, ramp.title, size=9)
            for at, (colour, label) in enumerate(zip(ramp.colours, ramp.labels, strict=True)):
                box = Rectangle((left + at * width, top - 0.52), width, 0.2, fc=colour, ec=BORDER, lw=0.4)
                box.set_transform(self.figure.dpi_scale_trans)
                self.figure.add_artist(box)
                self._write(left + (at + 0.5) * width, top - 0.69, label, size=9, ha="center")
            left += max(width * len(ramp.colours), 0.069 * len(ramp.title)) + 0.2
        for line, mark in enumerate(self.shading.marks):
            self._write(0.15, top - 0.97 - LINE_INCHES * line, f"{mark.symbol}  {mark.meaning}", size=10)

    def shapes(self, lines: Sequence[np.ndarray], **style: object) -> None:
        """Closed lines as one path, on each turn of the globe on which they are in view."""
        if not len(lines):
            return
        counts = np.array([len(line) for line in lines])
        points = np.concatenate(lines)
        starts = counts.cumsum() - counts
        codes = np.full(len(points), Path.LINETO)
        codes[starts] = Path.MOVETO
        low = np.minimum.reduceat(points, starts)
        high = np.maximum.reduceat(points, starts)
        west, south, north, span = self.frame
        for turn in (-360, 0, 360):
            in_view = ((low < (west + span - turn, north)) & (high > (west - turn, south))).all(1)
            if (kept := in_view.repeat(counts)).any():
                patch = PathPatch(Path(points[kept] + (turn, 0), codes[kept]), lw=0, fc="none", ec="none")
                patch.set(**style)
                self.axes.add_artist(patch)

    def cells(self, domain: Grid, classes: np.ndarray) -> None:
        """`classes` is (lat, lon)."""
        colours = to_rgba_array([*self.shading.colours, "none"])[classes]
        lat, lon = (
            np.append(axis, axis[-1] + step) - step / 2
            for axis, step in zip(domain.axes, domain.steps, strict=True)
        )
        for turn in (-360, 0, 360):
            if lon[0] + turn < self.frame.west + self.frame.span and lon[-1] + turn > self.frame.west:
                self.axes.pcolormesh(lon + turn, lat, colours, zorder=1)

    def markers(self, lat: np.ndarray, lon: np.ndarray, marker: str, size: float, **style: object) -> None:
        if len(lat):
            self.axes.plot(self.frame.x(lon), lat, marker, markersize=size, zorder=5)[0].set(**style)

    def stars(self, sites: Sequence[Point], size: float) -> None:
        lat, lon = np.reshape(sites, (-1, 2)).T
        self.markers(lat, lon, "*", size if len(sites) < 20 else size / 2, color="#ffd92f", mec=INK, mew=0.7)


def _ocean(shading: Shading, title: str, inches: float = WIDTH_INCHES) -> _Map:
    drawn = _Map(frames.OCEAN, shading, title, inches)
    drawn.cells(_WORLD, shading.classes)
    drawn.shapes(land.coastlines(), fc=BARE_LAND, ec=BORDER, lw=0.055 * inches, zorder=2)
    return drawn


def sst_anomaly(shading: Shading) -> bytes:
    drawn = _ocean(shading, "")
    drawn.axes.add_artist(Rectangle((190, -5), 50, 10, fill=False, ec="black", lw=1.5, zorder=4))
    return png(drawn.figure)


def relevance(shading: Shading, sites: Sequence[Point] = (), title: str = "") -> bytes:
    drawn = _ocean(shading, title, WIDTH_INCHES if title else HALF_PAGE_INCHES)
    drawn.stars(sites, 17 if title else 10)
    return png(drawn.figure, DPI if title else HALF_PAGE_DPI)


def area(
    domain: Domain,
    shading: Shading,
    sites: Sequence[Point] = (),
    *,
    numbers: Mapping[int, int] | None = None,
    frame: Frame | None = None,
    title: str = "",
) -> bytes:
    """A grid's cells, or else whole countries and stations; and regions over either.

    `numbers` are written on stations, by position.
    """
    frame = frame or frames.of_domain(domain)
    drawn = _Map(frame, shading, title)
    is_grid = isinstance(domain, Grid)
    detail: outlines.Detail = "coarse" if frame.span > 60 else "fine"
    lines = outlines.rings(detail).lines
    if not (is_grid or domain.areas):  # elsewhere it could be taken for one of the key's colours
        drawn.axes.add_artist(Rectangle((frame.west, -90), 360, 180, fc=SEA, zorder=-1))
    drawn.shapes(lines, fc="white", zorder=0)
    hatched = np.zeros(len(domain), bool) if shading.hatched is None else shading.hatched
    is_point = np.isfinite(domain.lat) & ~domain.is_area & (shading.classes != legends.NOTHING)
    if isinstance(domain, Grid):
        coast = coasts.of(domain)
        is_point &= coast.is_used
        centres = np.column_stack([domain.lon, domain.lat])[hatched & is_point, None]
        classes = domain.to_map(np.where(is_point, shading.classes, legends.NOTHING))
        drawn.cells(domain, np.nan_to_num(classes, nan=legends.NOTHING).astype(int))
        drawn.shapes(list(centres + _SQUARE * domain.steps[::-1]), **_HATCHING, zorder=1.2)
        _coasts(drawn, coast.strips, hatched)
    is_filled = domain.is_region | (domain.is_country & (not is_grid))
    for kind, level in ((domain.is_country, 1.4), (domain.is_region, 2)):
        rings = domain.rings(kind & is_filled, detail)
        _fill(drawn, rings.lines, rings.owners, hatched, level)
    borders = [*lines, *domain.region_outlines.lines]
    if not frame.is_world:  # so that a border shows on the darkest colours too
        drawn.shapes(borders, ec="white", lw=1.6, zorder=3)
    drawn.shapes(borders, ec=BORDER, lw=0.35 if frame.is_world else 0.7, zorder=3)
    _name_regions(drawn, domain)
    arrow_lat = domain.lat
    arrow_lon = domain.lon
    if not is_grid and is_point.any():
        arrow_lat, arrow_lon = _stations(drawn, domain, is_point, hatched, numbers or {})
    if shading.arrows is not None:
        cell = 72 * WIDTH_INCHES * min(domain.steps) / frame.span
        size = float(np.clip(0.62 * cell, 2, 9)) if is_grid else 7
        for sign, marker, face, edge in ((1, "^", "black", "white"), (-1, "v", "white", "black")):
            style = {"c": face, "mec": edge, "mew": 0.5}
            own = (shading.arrows == sign) & is_point
            level = 1.5 if domain.is_region.any() and is_grid else 5  # a region covers its cells' arrows
            drawn.markers(arrow_lat[own], arrow_lon[own], marker, size, zorder=level, **style)
            own = (shading.arrows == sign) & is_filled
            drawn.markers(arrow_lat[own], arrow_lon[own], marker, 7, **style)
    drawn.stars(sites, 15)
    return png(drawn.figure)


def _coasts(drawn: _Map, strips: np.ndarray, hatched: np.ndarray) -> None:
    south, west, east, positions = strips.T
    north = south + land.FINE_STEP
    corners = np.array([(west, south), (east, south), (east, north), (west, north), (west, south)])
    _fill(drawn, list(corners.transpose(2, 0, 1)), positions.astype(int), hatched, 1.22)


def _fill(
    drawn: _Map, lines: Sequence[np.ndarray], owners: np.ndarray, hatched: np.ndarray, level: float
) -> None:
    def of(chosen: np.ndarray) -> list[np.ndarray]:
        return [lines[at] for at in np.flatnonzero(chosen[owners]).tolist()]

    for at, colour in enumerate(drawn.shading.colours):
        drawn.shapes(of(drawn.shading.classes == at), fc=colour, zorder=level)
    drawn.shapes(of(hatched), **_HATCHING, zorder=level + 0.1)


def _name_regions(drawn: _Map, domain: Domain) -> None:
    """If they are few, each in which its name fits."""
    _, owners, boxes = domain.region_outlines
    positions = np.flatnonzero(domain.is_region)
    for position in positions if positions.size <= MOST_STATIONS_NUMBERED else ():
        name = domain.names[position]
        own = boxes[owners == position]
        points = 72 * WIDTH_INCHES * (own[:, 2] - own[:, 0]).max() / drawn.frame.span
        if 0.65 * NAME_POINTS * len(name) < points and _can_be_written(name):
            place = float(drawn.frame.x(domain.lon[position])), domain.lat[position]
            label = drawn.axes.annotate(name, place, (0, -NAME_POINTS - 1), textcoords="offset points")
            label.set(**_LABEL, size=NAME_POINTS)


def _can_be_written(name: str) -> bool:
    font = font_manager.get_font(font_manager.findfont("DejaVu Sans"))
    return all(font.get_char_index(ord(letter)) for letter in name)


def _stations(
    drawn: _Map, domain: Domain, shown: np.ndarray, hatched: np.ndarray, numbers: Mapping[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """Draw a circle for each. Returns the latitude and longitude at which each series' arrow belongs."""
    at = np.flatnonzero(shown)
    axes = drawn.axes
    frame = drawn.frame
    size = 24 if at.size <= MOST_STATIONS_NAMED else 17 if at.size <= MOST_STATIONS_NUMBERED else 7
    points_a_degree = 72 * WIDTH_INCHES / np.array([frame.span, (frame.north - frame.south) * frame.aspect])
    true = np.column_stack([frame.x(domain.lon[at]), domain.lat[at]])
    centres = true * points_a_degree
    if at.size <= MOST_STATIONS_NUMBERED:
        centres = placement.spread(centres, size + 1)
        axes.plot(*np.stack([true, centres / points_a_degree], 1).T, c=INK, lw=0.6, zorder=3.5)
    x, y = (centres / points_a_degree).T
    colours = np.array(drawn.shading.colours)[drawn.shading.classes[at]]
    for own, hatch in ((~hatched[at], None), (hatched[at], "/////")):
        if own.any():
            axes.scatter(x[own], y[own], size**2, colours[own], ec=INK, lw=0.6, hatch=hatch, zorder=4)

    font_size = 0.45 * size

    def write(text: str, station: int, offset: Point) -> None:
        label = axes.annotate(text, (x[station], y[station]), offset, textcoords="offset points")
        label.set(**_LABEL, size=font_size)

    for station, position in enumerate(at.tolist()) if at.size <= MOST_STATIONS_NUMBERED else ():
        write(str(numbers.get(position, "")), station, (0, 0))
    if at.size <= MOST_STATIONS_NAMED:
        names = [domain.names[position][:24] for position in at]
        sizes = [(0.6 * font_size * len(name), font_size) for name in names]
        for station, offset in enumerate(placement.label_offsets(centres, size, sizes)):
            if offset and _can_be_written(names[station]):
                write(names[station], station, offset)
    lat = domain.lat.copy()
    lon = domain.lon.copy()
    lat[at] = y + 0.7 * size / points_a_degree[1]
    lon[at] = x
    return lat, lon
