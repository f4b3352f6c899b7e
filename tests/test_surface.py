"""A program written against a release keeps working: the recorded surface may only grow."""

import json

import pytest

from tests import surface


def recorded_lines():
    return set((surface.DOCS / "surface.txt").read_text().splitlines()), set(surface.lines())


def recorded_routes():
    recorded = json.loads((surface.DOCS / "openapi.json").read_text())
    return set(surface.facts(recorded)), set(surface.facts(surface.openapi()))


@pytest.mark.parametrize("compare", [recorded_lines, recorded_routes])
def test_nothing_public_is_removed_or_changed_and_additions_are_recorded(compare):
    recorded, present = compare()
    assert not recorded - present, "This would break programs that use it."
    assert not present - recorded, "Record the additions with `make surface`."
