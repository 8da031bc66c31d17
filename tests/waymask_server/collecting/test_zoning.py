import json
from dataclasses import replace

import h3
import numpy as np
import pytest

from collecting import STUDY
from waymask import InputError
from waymask_server.zoning import hexagons, label_zones, read_zones


def square(west, south, side=1.0):
    return [
        [west, south],
        [west + side, south],
        [west + side, south + side],
        [west, south + side],
        [west, south],
    ]


def feature(coordinates, kind="Polygon", **properties):
    return {
        "type": "Feature",
        "properties": properties,
        "geometry": {"type": kind, "coordinates": coordinates},
    }


@pytest.fixture
def zones_of(tmp_path):
    def read(features, id_property=None):
        text = features if isinstance(features, str) else json.dumps({"features": features})
        (tmp_path / "zones.geojson").write_text(text, "utf-8-sig")
        return read_zones(tmp_path / "zones.geojson", id_property)

    return read


@pytest.mark.parametrize(
    "box", [(10.5, 59.8, 11, 60), (179.8, -17, -179.8, -16.7), (0, 0, 0.01, 0.01), (-9, 36, 3, 44)]
)
@pytest.mark.parametrize("wanted", [2, 12, 27, 90])
def test_every_point_of_the_box_is_in_one_zone(box, wanted):
    zones = hexagons(box, wanted)
    assert 0.75 * wanted <= len(zones) <= 1.5 * wanted
    west, south, east, north = box
    across, up = np.random.default_rng(0).random((2, 400))
    lon, lat = (west + across * ((east - west) % 360) + 180) % 360 - 180, south + up * (north - south)
    assert (sum(zone.contains(lat, lon) for zone in zones) == 1).all()
    assert all(zone.contains([zone.lat], [zone.lon])[0] for zone in zones)


def test_cells_of_a_resolution_agree_with_h3():
    study = replace(STUDY, zones=hexagons((10.5, 59.8, 11, 60), resolution=7))
    found = study.zones[study.zones_at([59.91], [10.75])[0]]
    assert found.id == h3.latlng_to_cell(59.91, 10.75, 7)
    assert found.area_km2 == pytest.approx(h3.cell_area(found.id), rel=0.01)


def test_holes_islands_heights_and_either_winding(zones_of):
    holed, islands = zones_of(
        [
            feature([square(0, 0, 4)[::-1], square(0.5, 1, 2)], GEOID="007", name="same"),
            feature(
                [[square(10, 0)], [[[*corner, 30] for corner in square(12, 0)]]], "MultiPolygon", geoid=8.0
            ),
        ]
    )
    assert (holed.id, holed.lat, holed.lon) == ("007", 2, pytest.approx(13 / 6, abs=1e-6))
    assert holed.contains([2, 2], [1, 3]).tolist() == [False, True]
    assert (islands.id, islands.lat, islands.lon) == ("8", 0.5, 11.5)


@pytest.mark.parametrize(
    ("features", "id_property", "cause"),
    [
        ("id,lat,lon\na,1,2", None, "row 1: zones must be GeoJSON"),
        ("[" * 100_000, None, "nests too deeply"),
        ([], None, "FeatureCollection"),
        ([feature([1, 2], "Point", id="a")], None, r"feature 1 \('a'\): it has no polygon"),
        ([feature([square(500_000, 6_000_000)])], None, "WGS 84"),
        ([feature([square(0, 0, 0)])], None, "no area"),
        ([feature(square(0, 0))], None, "not those of a polygon"),
        ([feature([square(0, 0)], ward="a")], None, "--zone-id; there are: ward"),
        ([feature([square(0, 0)], ward="a")] * 2, "Ward", "2 features have 'a'"),
        ([feature([square(0, 0)], ward="a"), feature([square(1, 0)])], "ward", "feature 2 has no ward"),
    ],
    ids=range(10),
)
def test_a_bad_file_is_refused_with_its_cause(zones_of, features, id_property, cause):
    with pytest.raises(InputError, match=f"zones.geojson.*{cause}"):
        zones_of(features, id_property)


def test_labels_lose_stray_spaces_and_commas():
    assert [zone.id for zone in label_zones([" at  home", "work ", ""])] == ["at home", "work"]
