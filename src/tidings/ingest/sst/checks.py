"""Named checks that every SST map passes on its way to the 4° grid.

Those here find faults of a file. Those in `plausibility` compare the map with what real oceans do.
"""

import numpy as np

from tidings.concepts.months import Month
from tidings.concepts.units import UNITS
from tidings.errors import InputError
from tidings.geography import grid, land
from tidings.ingest.sst import plausibility


class SstChecker:
    """Checks and regrids the maps of one file. `present` marks the points that the last map had."""

    def __init__(self, lat: np.ndarray, lon: np.ndarray, units: str, name: str) -> None:
        self._lat = lat
        self._lon = lon
        self._area_mean = grid.AreaMean(lat, lon)
        self._fahrenheit = units.lower().endswith(("f", "fahrenheit"))
        self._name = name
        self.present = np.empty(0, bool)

    def __call__(self, native: np.ndarray, month: Month) -> np.ndarray:
        try:
            _check_ended(month)
            celsius = self._celsius(native)
            _check_zeros(celsius[abs(self._lat) < 40])
            present = np.isfinite(celsius)
            if not np.array_equal(present, self.present):  # most files have one mask throughout
                _check_land(self._area_mean(present))
                self.present = present
            values = np.where(land.ocean(), self._area_mean(celsius), np.nan)
            plausibility.check_gaps(values)
            _check_temperatures(values)
            plausibility.check_zeros(celsius, self._lat, self._lon, month)
            plausibility.check_map(values, month)
            plausibility.check_points(celsius, self._lat, self._lon, month)
        except InputError as error:
            raise InputError(f"{self._name}, {month}: {error}") from None
        return values.round(4).astype(np.float32)

    def _celsius(self, native: np.ndarray) -> np.ndarray:
        """The values decide between K and °C, because files mislabel them."""
        if not (np.isfinite(native) & (native > -90) & (native < 900)).any():
            raise InputError("every value is a fill value, so the month is empty. Fetch it again later.")
        kelvin = np.count_nonzero((native > 200) & (native < 320)) > native.size / 4
        celsius = UNITS["K" if kelvin else "C"].to_base(native.astype(float))
        if self._fahrenheit:
            celsius = UNITS["F"].to_base(celsius)
        # Undeclared fills, such as -999, the -1000 of ice cells, and zeros among kelvins.
        return np.where(abs(celsius) < 70, celsius, np.nan)


def _check_ended(month: Month) -> None:
    if month >= Month.current():
        raise InputError("that month is in the future, or has not ended, so it has no mean. Check the date.")


def _check_zeros(warm_latitudes: np.ndarray) -> None:
    present = warm_latitudes[np.isfinite(warm_latitudes)]
    if present.size and (present == 0).mean() > 0.02:
        raise InputError(
            f"{(present == 0).mean():.0%} of the values within 40° of the equator are zeros. Failed OPeNDAP "
            "reads do that, and so does writing land as 0. Download the file itself."
        )


def _check_land(covered: np.ndarray) -> None:
    """The gaps in the map must match the continents better than any turned or mirrored copy does."""
    rows = abs(grid.LAT) < 62
    gaps, continents = (field[rows] - field[rows].mean() for field in (1 - covered, land.land_share()))
    gaps = np.nan_to_num(gaps)
    if gaps.std() < 0.01:
        raise InputError("the map has values over land, so it is not SST alone. Mask the land first.")
    spectrum = np.fft.rfft(continents)
    turns = {
        "": gaps,
        "it is upside down": gaps[::-1],
        "east and west are swapped": gaps[:, ::-1],
    }
    fits = np.array([np.fft.irfft((spectrum * np.fft.rfft(g).conj()).sum(0)) for g in turns.values()])
    turn, shift = np.unravel_index(fits.argmax(), fits.shape)
    degrees = min(shift, grid.LON.size - shift) * grid.STEP
    cause = list(turns)[turn] or (f"its longitudes are off by about {degrees:.0f}°" if shift else "")
    if fits.max() < 0.5 * gaps.size * gaps.std() * continents.std():
        cause = "its missing values do not follow the coasts"
    if cause:
        raise InputError(f"the land does not lie where the coordinates say: {cause}.")


def _check_temperatures(values: np.ndarray) -> None:
    tropics = np.nanmean(values[abs(grid.LAT) < 20])
    if abs(tropics) < 10:
        raise InputError(
            f"the tropics average {tropics:.1f} °C, so these are anomalies. Give the temperatures themselves."
        )
    low = np.nanmin(values)
    high = np.nanmax(values)
    if not (20 < tropics < 35 and low > -6 and high < 42):
        raise InputError(
            f"values from {low:.1f} to {high:.1f} °C, {tropics:.1f} in the tropics, "
            "are not sea temperatures. "
            "Check the variable, its units and its fill value."
        )
