"""Commands that show, map and export stored forecasts."""

import argparse
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from tidings.cli import options, output
from tidings.concepts import predictands
from tidings.concepts.periods import MONTH, SEASON, Horizon, Window
from tidings.concepts.thresholds import Typed
from tidings.errors import InputError
from tidings.text import file_stem

if TYPE_CHECKING:
    from tidings.geography.countries import Country
    from tidings.publish.issue import Issue
    from tidings.publish.overview import Layer
    from tidings.reading.forecasts import Choice

log = logging.getLogger(__name__)
_ONLY_TERCILES = "A CPT file holds only tercile probabilities. Leave out --above and --below."
_OF_RECORD = "the revision that is scored, in place of the current one"


def forecasts(arguments: argparse.Namespace) -> None:
    """Print or export stored forecasts. Temperatures are °C from the normal, and rainfall is in mm.

    A town or country that --site names becomes a stored site. `tidings sites forget` undoes that."""
    from tidings.publish.exports import tables
    from tidings.reading import forecasts as reading
    from tidings.reading import names
    from tidings.store.database import queries

    home = options.home_in_service(arguments, create=False)
    form = output.chosen_format(arguments)
    sites = reading.add_sites(home, arguments.site, arguments.predictand.name)
    if not queries.month_span(home.database):
        log.info("Nothing is stored in the home %s yet.", home.path)
    where = queries.Filter(
        sites=sites, first=arguments.first, last=arguments.last, leads=arguments.lead,
        opportunities=arguments.opportunities, kind=arguments.kind, model=arguments.model,
        all_revisions=arguments.all, current=arguments.current, of_record=arguments.of_record,
        predictand=arguments.predictand.name, window=arguments.window,
    )  # fmt: skip
    where = names.resolved(home, where)
    asked = reading.Asked(arguments.predictand.name, arguments.base, options.typed_thresholds(arguments))
    predictand = asked.quantity(where.predictand)
    units = home.settings.units
    table = reading.table(home, where, asked)
    if form == "cpt":
        from tidings.publish.exports.cpt import as_cpt

        if arguments.above or arguments.below:
            raise InputError(_ONLY_TERCILES)
        output.deliver(as_cpt(home, reading.forecasts_in(table)), arguments.out)
    elif form == "xlsx":
        from tidings.publish.exports import workbooks

        output.deliver(
            workbooks.of_forecasts(table, predictand, units, asked.degree_days(home)), arguments.out
        )
    else:
        table = tables.forecasts_in_brief(table, predictand, units) if form == "table" else table
        output.deliver(output.as_lines(table, form, arguments.out), arguments.out)


def skill(arguments: argparse.Namespace) -> None:
    """Print or export each site's record and scores, or map the scores.

    The record is how often its forecasts had the right side of the baseline: in held-out years, at the time
    of year of the newest forecast, and as verified since. The scores are RPSS, ROC area and correlation, by
    season. A file holds the record, or with --by-season the scores. With --out FILE.png, one score is
    mapped."""
    from tidings.publish.exports import tables, workbooks
    from tidings.publish.reports import season_scores, site_skill
    from tidings.reading import forecasts as reading
    from tidings.reading import names
    from tidings.skill.by_site import SCORES

    home = options.home_in_service(arguments, create=False)
    out = arguments.out
    choice = reading.Choice(
        arguments.month, arguments.predictand.name, model=arguments.model, for_readers=True, or_earlier=True
    )
    form = output.chosen_format(arguments)
    if form == "png":
        (score,) = (score for score in SCORES if score.name == arguments.score)
        output.deliver(site_skill.draw(reading.issue(home, choice), arguments.window, score), out)
        return
    names.add_configured_sites(home)
    covered = reading.issues_covering(home, choice, arguments.site)
    if form != "table":
        read = site_skill.by_season if arguments.by_season else site_skill.table
        table = read(covered, arguments.window)
        if form == "xlsx":
            about = season_scores.ABOUT if arguments.by_season else site_skill.ABOUT
            output.deliver(workbooks.of_table(table, "Skill", about), out)
        else:
            output.deliver(output.as_lines(table, form, out), out)
        return
    scores = season_scores.in_brief(site_skill.by_season(covered, arguments.window))
    lines = list(tables.as_text(scores, "There are no scores by season."))
    lines += [f"{season_scores.KEY_IN_BRIEF}\n"] if scores.rows else []
    if not arguments.by_season:
        record = site_skill.in_brief(site_skill.table(covered, arguments.window))
        lines = [*tables.as_text(record, "No forecasts match."), "\n", *lines]
    output.deliver(lines, out)


def _choice(arguments: argparse.Namespace, *, for_readers: bool = False) -> Choice:
    from tidings.reading.forecasts import Choice

    return Choice(
        arguments.month,
        arguments.predictand.name,
        arguments.revision,
        arguments.model,
        arguments.of_record,
        for_readers,
    )


def _in_a_name(window: Window) -> str:
    return {SEASON: "season", MONTH: "month"}.get(window, window.key)


def draw_map(arguments: argparse.Namespace) -> None:
    """Map a stored forecast over its model's area, as PNG. Or write it as netCDF, or as a CPT grid."""
    from tidings.forecast import cf
    from tidings.geography import countries
    from tidings.publish.exports import cpt
    from tidings.reading import forecasts as reading

    home = options.home_in_service(arguments, create=False)
    suffixes = [output.suffix_of(out, ".png", ".nc", ".tsv") for out in arguments.out] or [".png"]
    issue = reading.issue(home, _choice(arguments, for_readers=True))
    revision = issue.revision
    horizon = issue.exact_horizon(arguments.window, arguments.lead)
    window = arguments.window or issue.window_of(horizon)
    country = countries.named(arguments.country) if arguments.country else None
    if arguments.country and not country:
        raise InputError(f"There is no country {arguments.country!r}.")
    typed = options.typed_thresholds(arguments)
    thresholds = typed.parsed(issue.model.card.quantity, home.settings.units)
    if thresholds and ".tsv" in suffixes:
        raise InputError(_ONLY_TERCILES)
    name = [str(revision.month), revision.predictand, f"r{revision.number}"]
    name += [_in_a_name(window), f"lead{horizon.lead}"]
    name += [file_stem(str(threshold)) for threshold in thresholds] or [arguments.layer]
    name += [country.code] if country else []
    paths = arguments.out or [home.path / "maps" / f"{'_'.join(name)}.png"]
    for out, suffix in zip(paths, suffixes, strict=True):
        if suffix == ".nc":
            output.deliver(cf.encode(issue.grid(window, typed)), out)
        elif suffix == ".tsv":
            output.deliver(cpt.grid_as_cpt(issue, horizon), out)
        else:
            output.deliver(_picture(issue, horizon, arguments.layer, country, typed), out)


def _picture(issue: Issue, horizon: Horizon, layer: Layer, country: Country | None, typed: Typed) -> bytes:
    from tidings.publish.drawing import frames
    from tidings.publish.overview import Overview

    overview = Overview(issue, horizon)
    frame = frames.of_country(country.code) if country else None
    if country and frame and not overview.has_series_in(frame):
        raise InputError(
            f"The model {issue.revision.model} has no forecast in or near {country.in_a_sentence}."
        )
    if typed.above or typed.below:
        if layer != "outlook":
            raise InputError("A map shows either a layer or a threshold. Leave out --layer.")
        return overview.draw_chances(typed.only(overview.predictand, issue.home.settings.units), frame)
    if not country and layer == "outlook":
        log.info("%s", overview.caption)
    return overview.draw(layer, frame=frame, alone=True)[0]


def explain(arguments: argparse.Namespace) -> None:
    """Map the ocean behind a stored forecast, as PNG or netCDF."""
    from tidings.forecast.relevance import as_netcdf
    from tidings.geography.oceans import leading_regions
    from tidings.publish import outlooks
    from tidings.publish.words.numerals import Amounts
    from tidings.reading import forecasts as reading

    home = options.home_in_service(arguments, create=False)
    form = output.chosen_format(arguments) if arguments.out else arguments.format or "png"
    window = arguments.window
    issue, site = reading.issue_at(home, _choice(arguments), arguments.site)
    predictand = issue.model.card.quantity
    horizon = issue.exact_horizon(window, arguments.lead)
    (outlook,) = outlooks.of_sites(issue, [site], horizon, with_past=False)
    if not arguments.lead and (not window or window.includes(outlook.featured.forecast.period)):
        horizon = outlook.featured.horizon
    window = window or issue.window_of(horizon)
    name = [file_stem(site.name), str(arguments.month), f"lead{horizon.lead}", arguments.rule]
    if (predictand, window) != (predictands.TEMPERATURE, SEASON):
        name += [predictand.name, _in_a_name(window)]
    out = arguments.out or home.path / "relevance" / f"{'_'.join(name)}.{form}"
    relevance = issue.relevance(site, horizon, arguments.rule)
    for notice in issue.standing:
        log.warning("%s %s", *notice)
    shares = leading_regions(relevance.values)
    if land := relevance.attrs["land"]:
        shares.append(("recent observations on land", land))
    if names := relevance.attrs["guided_by"]:
        shares.append((f"the dynamical models ({names})", relevance.attrs["guidance"]))
    amounts = Amounts.of(predictand, home.settings.units)
    amounts = amounts._replace(digits=amounts.digits + 1)
    leading = "; ".join(f"{source} {amounts.change(share)}" for source, share in shares) or "no signal"
    is_its_areas = outlook.site.stand_in and outlook.site.area and not outlook.site.station
    subject = f"{outlook.area_title}, for {site.name}" if is_its_areas else site.name
    log.info("%s, %s: %s. Relevance is not causation.", subject, issue.period(horizon).name, leading)
    output.deliver(
        as_netcdf(relevance) if form == "nc" else outlook.relevance_map(horizon, arguments.rule, alone=True),
        out,
    )


def _table_options(parser: argparse.ArgumentParser, *formats: str, with_degree_days: bool = False) -> None:
    parser.add_argument(
        "--site", action="append", default=[], metavar="NAME", help="a site, town or country; repeatable"
    )
    options.predictand(parser, with_degree_days=with_degree_days)
    options.window(parser)
    options.model(parser)
    output.declare(parser, *formats)


def _picture_options(parser: argparse.ArgumentParser, default_lead: str) -> None:
    options.predictand(parser)
    options.window(parser)
    options.model(parser)
    options.revision(parser, "(default: the current one)")
    parser.add_argument("--of-record", action="store_true", help=_OF_RECORD)
    parser.add_argument("--lead", type=options.lead, metavar="L", help=f"(default: {default_lead})")


def declare(commands: options.Commands) -> None:
    parser = options.command(commands, "forecasts", forecasts)
    _table_options(parser, "table", "csv", "json", "xlsx", "cpt", with_degree_days=True)
    options.span(parser)
    options.leads(parser)
    parser.add_argument("--opportunities", action="store_true", help="only flagged forecasts")
    parser.add_argument("--kind", type=str.lower, choices=("live", "backfill"))
    parser.add_argument("--all", action="store_true", help="every revision, with trials and withdrawn ones")
    which = parser.add_mutually_exclusive_group()
    which.add_argument(
        "--current", action="store_true", help="only issued forecasts: none that is held, and no trial"
    )
    which.add_argument("--of-record", action="store_true", help=_OF_RECORD)
    options.thresholds(parser, "add the chance of")
    options.base(parser)

    skill_parser = options.command(commands, "skill", skill)
    map_parser = options.command(commands, "map", draw_map)
    _table_options(skill_parser, "table", "csv", "json", "xlsx", "png")
    skill_parser.add_argument(
        "--by-season", action="store_true", help="only the table of scores, by site and season"
    )
    skill_parser.add_argument(
        "--score",
        type=str.lower,
        choices=("rpss", "roc_area", "correlation"),
        default="rpss",
        help="for a map (default: rpss)",
    )
    for parser in (skill_parser, map_parser):
        parser.add_argument(
            "--month", type=options.month, metavar="YYYY-MM", help="the SST month (default: the newest)"
        )
    _picture_options(map_parser, "3 for seasons, 1 for months")
    map_parser.add_argument(
        "--out",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="a .png, .nc or CPT's .tsv; repeatable (default: in maps/ in the home)",
    )
    options.thresholds(map_parser, "map the chance of")
    map_parser.add_argument(
        "--layer", type=str.lower, choices=("outlook", "signal", "skill"), default="outlook"
    )
    map_parser.add_argument(
        "--country", metavar="NAME", help="show this country, instead of the model's whole area"
    )

    parser = options.command(commands, "explain", explain)
    parser.add_argument("site", type=options.place, metavar="SITE", help="a name, or 'NAME=LAT,LON'")
    parser.add_argument("month", type=options.month, metavar="MONTH", help="the SST month, as YYYY-MM")
    _picture_options(parser, "the period that the revision's bulletin maps")
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="a .png or .nc file (default: in relevance/ in the home)"
    )
    parser.add_argument("--rule", choices=("z", "alpha1beta0"), default="z", help="the LRP rule (default: z)")
    parser.add_argument(
        "--format", choices=("png", "nc"), help="(default: by the name of --out, or else png)"
    )
    parser.set_defaults(formats=("png", "nc"))
