import json

import numpy as np
import pytest
import shapely

from tests.world import write_regions
from tidings import errors
from tidings.geography import cell_shares, outlines
from tidings.geography.region_files import read_regions

RING = shapely.box(30, -4, 36, 2) - shapely.box(32, -2, 34, 0)


def shares_by_clipping(shape, lat, lon, step):
    """The slow, literal form: each cell's intersection with the shape, on an equal-area map."""

    def on_the_sphere(geometry):
        return shapely.transform(
            geometry, lambda points: np.c_[points[:, 0], np.sin(np.deg2rad(points[:, 1]))]
        )

    y, x = np.meshgrid(lat, lon, indexing="ij")
    boxes = [
        shapely.box(x + turn - step / 2, y - step / 2, x + turn + step / 2, y + step / 2)
        for turn in (-360, 0)
    ]
    areas = shapely.area(shapely.intersection(on_the_sphere(shape), on_the_sphere(np.array(boxes)))).sum(0)
    return areas.ravel() / on_the_sphere(shape).area


@pytest.mark.parametrize("seed", range(12))
def test_an_outlines_shares_of_the_cells_are_those_of_clipping(seed):
    random = np.random.default_rng(seed)
    centre, step = random.uniform((-5, -60), (5, 60)), random.choice([0.5, 1, 2.5])
    discs = shapely.buffer(
        shapely.points(centre + random.normal(0, 3, (8, 2))), random.uniform(0.2, 3, 8), quad_segs=2
    )
    shape = shapely.orient_polygons(shapely.union_all(discs[:6]) - shapely.union_all(discs[6:]))
    lat, lon = np.arange(-4, 6, step) + round(centre[1]), np.sort(np.arange(-6, 4, step) % 360)
    rings = [shapely.get_coordinates(ring) for ring in shapely.get_rings(shapely.get_parts(shape))]
    found = cell_shares.shares([rings], lat, lon).toarray()[0]
    np.testing.assert_allclose(found, shares_by_clipping(shape, lat, lon, step), atol=1e-8)


ACROSS_180 = {
    "with a jump": shapely.Polygon([(178, -19), (-178, -19), (-178, -16), (178, -16)]),
    "past 180": shapely.box(178, -19, 182, -16),
    "cut in two": shapely.box(178, -19, 180, -16) | shapely.box(-180, -19, -178, -16),
    "with a hole": shapely.Polygon(
        [(177, -19), (-177, -19), (-177, -16), (177, -16)],
        [[(179, -18), (-179, -18), (-179, -17), (179, -17)]],
    ),
}


@pytest.mark.parametrize("case", ACROSS_180)
def test_an_outline_across_180(tmp_path, case):
    (region,) = read_regions(write_regions(tmp_path / "fiji.json", {"Fiji": ACROSS_180[case]}), "name")
    shares = (
        cell_shares.shares([region.rings], np.arange(-89.5, 90), np.arange(0.5, 360))
        .toarray()
        .reshape(180, 360)
    )
    assert shares[:, 177:180].sum() == pytest.approx(0.5) == shares[:, 180:183].sum()
    assert np.count_nonzero(shares) == (16 if case == "with a hole" else 12)
    assert outlines.contains(region.rings, np.array([[-179.5, -17.5], [0, -17.5]])).tolist() == [
        case != "with a hole",
        False,
    ]


@pytest.mark.parametrize(
    ("shapes", "cause"),
    [
        ([("A", shapely.box(5e5, 4e6, 6e5, 5e6))], "projected coordinates: A has a point at 600000, 4e.06"),
        ([("A", shapely.box(10, 100, 12, 102))], "latitude first"),
        ([("A", RING), ("a ", RING)], "two regions called 'a'"),
        ([("A", RING), (None, RING)], "Region 2 of .* has no 'name'"),
        ([("A", shapely.Point(1, 2))], "A in .* has no area"),
        ([], "has 0 regions"),
    ],
)
def test_bad_outlines_are_refused_with_the_cause(tmp_path, shapes, cause):
    with pytest.raises(errors.InputError, match=cause):
        read_regions(write_regions(tmp_path / "regions.json", shapes), "name")


def test_the_property_that_names_them(tmp_path):
    path = write_regions(tmp_path / "regions.json", {7: RING}, field="DISTRICT")
    assert [region.name for region in read_regions(path, "district")] == ["7"]
    with pytest.raises(errors.InputError, match=r"no property 'name': they have DISTRICT.*--name-field"):
        read_regions(path, "name")
    path.write_text(json.dumps(shapely.geometry.mapping(RING)))
    with pytest.raises(errors.InputError, match="not a GeoJSON collection of features: it has no 'features'"):
        read_regions(path, "name")


@pytest.mark.parametrize("suffix", ["shp", "gpkg"])
def test_a_shapefile_or_geopackage_gives_the_same_region(tmp_path, monkeypatch, suffix):
    from pyogrio import raw

    path = tmp_path / f"regions.{suffix}"
    columns = [np.array(["Río"], object)]
    raw.write(path, shapely.to_wkb([RING]), columns, ["NAME"], geometry_type="Polygon", crs="EPSG:4326")
    (region,), (same,) = (
        read_regions(path, "name"),
        read_regions(write_regions(tmp_path / "r.json", {"Río": RING}), "name"),
    )
    assert region.name == "Río" and cell_shares.size(region.rings) == pytest.approx(
        cell_shares.size(same.rings)
    )
    monkeypatch.setitem(errors._EXTRAS, "regions", ("a_module_that_is_not_installed",))
    with pytest.raises(errors.MissingExtraError, match="regions"):
        read_regions(path, "name")
