"""Maps of the ocean, centred on the Pacific, and of the land, centred on Africa. Each is a PNG."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import BoundaryNorm, ListedColormap, to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.typing import ColorType

from tidings.geography import land
from tidings.geography.domains import Grid
from tidings.publish.pictures import INK, png

Point = tuple[float, float]
NEUTRAL = "#eeeeee"  # white is for no forecast
WIDTH_INCHES, KEY_INCHES = 9.0, 0.85


class Frame(NamedTuple):
    """The map fills the picture's width, above its key, so that a click converts to a position."""

    west: float
    south: float
    north: float
    span: float = 360.0

    @property
    def inches(self) -> float:
        """A regional map keeps the shapes at its middle latitude."""
        stretch = 1.0 if self.span == 360 else 1 / np.cos(np.deg2rad((self.north + self.south) / 2))
        return float(WIDTH_INCHES * stretch * (self.north - self.south) / self.span)

    @property
    def map_share(self) -> float:
        """Of the picture's height."""
        return self.inches / (self.inches + KEY_INCHES)

    def x(self, lon: np.ndarray | float) -> np.ndarray:
        return (np.asarray(lon) - self.west) % 360 + self.west


OCEAN_FRAME, LAND_FRAME = Frame(24, -66, 74), Frame(-168, -62, 86)
WORLD = Grid.world()


def frame_of(domain: Grid) -> Frame:
    """A margin around the domain, widened so that the map is no taller than two thirds of its width."""
    lat, lon = domain.axes
    if domain.is_world or np.ptp(lon) > 240:
        return LAND_FRAME
    margin = max(*domain.steps, 0.06 * max(np.ptp(lat), np.ptp(lon)))
    south, north = max(lat[0] - margin, -85), min(lat[-1] + margin, 85)
    span = max(np.ptp(lon) + 2 * margin, 1.5 * (north - south) / np.cos(np.deg2rad((south + north) / 2)))
    return Frame(float(lon.mean() - min(span, 359) / 2), float(south), float(north), float(min(span, 359)))


class Key(NamedTuple):
    """Classes between `edges`, with one more beyond each end; `ticks` label the edges."""

    colours: Sequence[ColorType]
    edges: Sequence[float]
    ticks: Sequence[str]
    title: str


def _diverging(name: str, steps: Sequence[float], title: str) -> Key:
    edges = [*(-step for step in reversed(steps)), *steps]
    colours = colormaps[name](np.linspace(0.04, 0.96, len(edges) + 1))
    colours[len(steps)] = to_rgba(NEUTRAL)
    return Key(list(colours), edges, [f"{edge:+g}".replace("-", "−") for edge in edges], title)


def _draw(
    values: np.ndarray, key: Key, frame: Frame, sites: Sequence[Point], domain: Grid = WORLD
) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(WIDTH_INCHES, frame.inches + KEY_INCHES))
    axes = figure.add_axes((0, 1 - frame.map_share, 1, frame.map_share))
    colours, norm = (
        ListedColormap(np.array(key.colours)),
        BoundaryNorm(key.edges, len(key.colours), extend="both"),
    )
    lat, lon = (
        np.append(axis, axis[-1] + step) - step / 2
        for axis, step in zip(domain.axes, domain.steps, strict=True)
    )
    turns = [
        turn
        for turn in (-360, 0, 360)
        if lon[0] + turn < frame.west + frame.span and lon[-1] + turn > frame.west
    ]
    for turn in turns:
        axes.pcolormesh(lon + turn, lat, values.reshape(lat.size - 1, -1), cmap=colours, norm=norm, zorder=1)
    outlines = [
        outline + np.array([turn, 0])
        for outline in land.coastlines()
        for turn in (-360 if frame.west < -180 else 360, 0)
    ]
    fill = "#c9ced3" if frame is OCEAN_FRAME else "none"
    axes.add_collection(
        PolyCollection(outlines, facecolors=fill, edgecolors="#4d5761", linewidths=0.5, zorder=2),
        autolim=False,
    )
    axes.add_patch(Rectangle((frame.west, -90), 360, 180, facecolor="white", zorder=0))
    if sites:
        lat, lon = np.transpose(sites)
        size = 17 if len(sites) < 20 else 9
        axes.plot(frame.x(lon), lat, "*", markersize=size, color="#ffd92f", markeredgecolor=INK, zorder=5)
    axes.set(xlim=(frame.west, frame.west + frame.span), ylim=(frame.south, frame.north))
    axes.set_axis_off()
    _draw_key(figure, key, 1 - frame.map_share)
    return figure, axes


def _draw_key(figure: Figure, key: Key, height: float) -> None:
    """Rectangles and text: a colorbar's axis would take longer than the map does."""
    width = 0.8 / len(key.colours)
    for place, colour in enumerate(key.colours):
        box = (0.1 + place * width, 0.66 * height)
        figure.add_artist(
            Rectangle(box, width, 0.22 * height, facecolor=colour, edgecolor="#4d5761", linewidth=0.4)
        )
    for place, tick in enumerate(key.ticks, 1):
        figure.text(0.1 + place * width, 0.6 * height, tick, ha="center", va="top", size=13, color=INK)
    figure.text(0.5, 0.08 * height, key.title, ha="center", size=14, color=INK, parse_math=False)


def _dots(axes: Axes, domain: Grid, flagged: np.ndarray) -> None:
    cells = domain.from_map(flagged) > 0
    x, y = frame_of(domain).x(domain.lon[cells]), domain.lat[cells]
    axes.plot(
        x, y, "o", markersize=3.6, color="black", markeredgecolor="white", markeredgewidth=0.6, zorder=3
    )


def sst_anomaly(anomaly: np.ndarray, units: str, normal: str) -> bytes:
    """`anomaly` is in `units`."""
    steps = (0.25, 0.5, 1, 1.5, 2.5) if units == "C" else (0.5, 1, 2, 3, 4.5)
    figure, axes = _draw(
        anomaly,
        _diverging("RdBu_r", steps, f"Sea surface, °{units} from the {normal} normal"),
        OCEAN_FRAME,
        (),
    )
    axes.add_patch(Rectangle((190, -5), 50, 10, fill=False, edgecolor="black", linewidth=1.5, zorder=4))
    axes.text(
        215,
        -8,
        "Niño-3.4",
        ha="center",
        va="top",
        size=12,
        bbox={"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 1.5},
    )
    return png(figure)


def relevance(
    values: np.ndarray,
    sites: Sequence[Point],
    title: str = "← pushed cooler     Relevance, % of the largest     pushed warmer →",
) -> bytes:
    """Scaled to the map's own largest values: the 99.5th percentile, so that one odd cell does not set it."""
    largest = np.nanquantile(abs(values), 0.995) or 1.0
    return png(
        _draw(100 * values / largest, _diverging("PuOr_r", (10, 25, 50, 75), title), OCEAN_FRAME, sites)[0]
    )


def outlook(
    domain: Grid, p_below: np.ndarray, p_above: np.ndarray, flagged: np.ndarray, sites: Sequence[Point]
) -> bytes:
    """The chance of the likelier outer tercile, where that is also likelier than 'near normal'."""
    lean = np.where(p_above > p_below, p_above, -p_below) * (
        np.maximum(p_above, p_below) >= 1 - p_above - p_below
    )
    key = _diverging(
        "RdBu_r", (40, 50, 60, 70, 85), "← cooler than normal     Chance, %     warmer than normal →"
    )
    figure, axes = _draw(
        100 * lean, key._replace(ticks=[tick[1:] for tick in key.ticks]), frame_of(domain), sites, domain
    )
    _dots(axes, domain, flagged)
    return png(figure)


def signal(domain: Grid, p_warm: np.ndarray, flagged: np.ndarray, sites: Sequence[Point]) -> bytes:
    key = _diverging(
        "PuOr_r", (5, 10, 20, 30, 40), "← cooler than the trend     Confidence, %     warmer than the trend →"
    )
    key = key._replace(ticks=[f"{50 + abs(edge):g}" for edge in key.edges])
    figure, axes = _draw(100 * p_warm - 50, key, frame_of(domain), sites, domain)
    _dots(axes, domain, flagged)
    return png(figure)


def hit_rate(domain: Grid, share: np.ndarray, sites: Sequence[Point]) -> bytes:
    edges = (55, 60, 65, 70, 75, 80)
    colours = [NEUTRAL, *colormaps["YlGnBu"](np.linspace(0.15, 0.95, len(edges)))]
    key = Key(
        [to_rgba(colour) for colour in colours],
        edges,
        [str(edge) for edge in edges],
        "Right side of the trend, % of past seasons (a coin: 50)",
    )
    return png(_draw(100 * share, key, frame_of(domain), sites, domain)[0])


def gain(domain: Grid, values: np.ndarray) -> bytes:
    key = _diverging(
        "BrBG", (0.02, 0.05, 0.1, 0.2, 0.3), "← worse     CRPS skill over the trend     better →"
    )
    return png(_draw(values, key, frame_of(domain), (), domain)[0])
