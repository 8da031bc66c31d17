import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from waymask import InputError
from waymask_app.geometry import offsets, parse_position, position_of, project


@given(st.floats(-85, 85), st.floats(-179.9, 179.9))
def test_a_point_of_the_map_gives_its_position_back(lat, lon):
    assert position_of(project(lat, lon)) == pytest.approx((lat, lon), abs=1e-9)


def test_places_across_180_degrees_are_near():
    assert np.abs(offsets(project(0, -179.99), project(0, 179.99))).max() < 1e-4


@pytest.mark.parametrize(
    "text",
    [
        "-33.87, 151.21",
        "-33.87,151.21",
        "(−33.87 151.21)",
        "geo:-33.87,151.21",
        "-33,87; 151,21",
        "-33,87, 151,21",
        "33.87° S, 151.21° E",
        " 33.87s 151.21e ",
    ],
)
def test_a_position_is_read_as_map_apps_copy_it(text):
    assert parse_position(text) == (-33.87, 151.21)


@pytest.mark.parametrize(
    "text", ["", "Berlin", "52.52", "52,52", "52,5,13", "151.21, -33.87", "1, 2, 3", "nan, 1"]
)
def test_what_is_not_one_clear_position_is_refused(text):
    with pytest.raises(InputError):
        parse_position(text)
