"""A spreadsheet runs a cell that starts like a formula, so no exported text may."""

import csv

import pytest

from loadvane.config.loading import parse_settings
from loadvane.history.exporting import TABLES, export
from loadvane.pipeline.rolling import roll_up_site
from loadvane.store.forecasts import Issued, add_forecasts
from loadvane.store.points import point_id
from loadvane.store.readings import add_readings
from tests.timeline import Timeline, at, high


@pytest.mark.parametrize("sign", "=+-@")
def test_names_labels_units_and_comments_stay_text_in_every_export(sign, db, tmp_path):
    formula = f'{sign}SUM(1,"2")'
    meter = {"kind": "power", "unit": formula, "label": formula}
    site = {"timezone": "UTC", "points": {formula: meter}}
    settings = parse_settings({"state_dir": tmp_path / "state", "sites": {formula: site}}, "the test")
    point = point_id(db, formula, formula)
    add_readings(db, [(point, at(hour), 140, None, 0) for hour in range(12)], None)
    roll_up_site(db, formula, settings.sites[formula], None)
    add_forecasts(db, point, [Issued(at(8), 100, 90, 110, 100, 100, 100)], [])
    timeline = Timeline(db, settings, formula, formula)
    timeline.step(9, high())
    timeline.act(10, "acknowledge", who=formula, comment=formula)

    export(settings, [formula], tmp_path / "out", 0, lambda *_: None)

    for name in TABLES:
        with (tmp_path / "out" / name).open(encoding="utf-8", newline="") as file:
            cells = {cell for row in csv.reader(file) for cell in row}
        assert f"'{formula}" in cells, name
        assert [cell for cell in cells if cell.startswith(sign)] == [], name
