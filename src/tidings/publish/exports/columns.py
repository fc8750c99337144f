"""What each column of an export of forecasts means."""

from tidings.concepts.predictands import DEGREE_DAYS, Predictand
from tidings.forecast.site_forecast import DECILES


def meanings(predictand: Predictand) -> dict[str, str]:
    unit = predictand.units
    scale = f"{'a total for the period' if predictand.is_total else 'a departure from the normal'}, in {unit}"
    baseline = "the level of recent years" if predictand.has_trend else "the usual amount"
    less, more = predictand.sides
    observed = (
        "Worked out from the mean temperature that was measured"
        if predictand.name in DEGREE_DAYS
        else "What was measured"
    )
    columns = {
        "site": "The place.",
        "sst_month": "The month of the ocean data that the forecast is from.",
        "lead": "Months from that month to the middle of the period.",
        "season": "The period that is forecast.",
        "opportunity": f"Whether the model is unusually sure which side of {baseline} the period will be on.",
        "p_warm": f"The chance, from 0 to 1, of a period above {baseline}.",
        "p_below": f"The chance of a period that is {less} than normal: in the lowest third of the normal's "
        "years.",
        "p_near": "The chance of a period in the middle third.",
        "p_above": f"The chance of a period that is {more} than normal: in the highest third.",
        "departure": f"The median less the normal, in {unit}. It is trend + ocean + land + guidance.",
        "sd": f"The forecast's standard deviation, in {unit}: from the median up to the 84th percentile.",
        "trend": f"The part of the departure that long-term warming brings, in {unit}.",
        "ocean": f"The part that the ocean adds, in {unit}.",
        "trend_sd": f"The standard deviation of a forecast that is always {baseline}.",
        "normal_sd": "The standard deviation of the normal's years.",
        "temperature": "The expected mean temperature itself, in °C, where the normal is known.",
        "observed": f"{observed}, as {scale}. Empty until it is verified.",
        "model": "The model that made the forecast.",
        "kind": "live if it was made on time, and backfill if it was made later.",
        "revision": "Revised ocean data, new guidance or another model adds a revision of a month.",
        "issued_at": "When it was made, in UTC.",
        "in_training": "Whether the model had been trained on this month. If so, it is no true forecast.",
        "withheld": "Why no opportunity could be flagged, if none could.",
        "normal": "The years that the normal is from.",
        "centre": "The middle month of the period: the earlier, if it has two.",
        "cell": "The area that the model forecasts, in words. A station takes its signal from it.",
        "of_record": "Whether this revision is the one that is scored.",
        "state": "issued, held, withdrawn or trial.",
        "reason": "Why it is held or withdrawn.",
        "is_current": "Whether this revision is the one that readers are shown.",
        "predictand": "What is forecast.",
        "window": "The period's length, in months.",
        "land": f"The part that recent weather adds, in {unit}.",
        "observed_to": "The last month of the area's observations that the forecast used.",
        **{
            name: f"There is a chance of {share:.0%} of less than this, which is {scale}."
            for name, share in DECILES.items()
        },
        "lower_tercile": f"The lower edge of near normal, as {scale}.",
        "upper_tercile": f"The upper edge of near normal, as {scale}.",
        "normal_value": f"The median of the normal's years, as {scale}.",
        "percent_of_normal": "For a total: the median as a percentage of the normal's.",
        "dry_season": "Whether the normal is too small to give chances for.",
        "units": "The units of the values.",
        "station": "The weather station that the forecast is for. A group has several, each with its weight.",
        "area": "If the place has no station: the wider area that the forecast is for instead.",
        "has_signal": "False if the model has nothing for the area, so that this is the station's usual "
        "range.",
        "temperature_q10": "The low end of the 80% range of the mean temperature itself, in °C.",
        "temperature_q90": "The high end of that range.",
        "guidance": f"The part that dynamical models add, in {unit}.",
        "guided_by": "The dynamical models that the forecast uses, if any.",
    }
    for side in ("above", "below"):
        columns |= {
            side: f"The threshold, as {scale}.",
            f"chance_{side}": f"The chance, from 0 to 1, of a period {side} it.",
            f"{side}_actual": f"The threshold itself, in {unit}, and not as a departure.",
            f"{side}_in_words": "The threshold in words, both ways.",
            f"usual_chance_{side}": "That chance in the normal's years.",
            f"baseline_chance_{side}": f"That chance by {baseline} alone.",
        }
    return columns
