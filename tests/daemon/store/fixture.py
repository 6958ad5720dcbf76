"""A small backup of each schema version, with its layout and its contents in words. See `make fixture`."""

import json
import re
import sys
from enum import Enum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args, get_type_hints

from msgspec import Struct

from loadvane.alarms.actions import AlarmAction, Verb
from loadvane.alarms.alarm import Event
from loadvane.clock import millis
from loadvane.ingest.formats.sparkplug import _Birth
from loadvane.notify.alertmanager import _Alert
from loadvane.notify.routing import Ledger
from loadvane.pipeline.actions import Action
from loadvane.pipeline.requests import submit
from loadvane.pipeline.state import SiteState
from loadvane.simulate.office import leave_lights_on
from loadvane.store.alarms import find_alarms, history_of
from loadvane.store.backup import write_backup
from loadvane.store.database import open_database
from loadvane.store.forecasts import forecasts_between
from loadvane.store.migrations import current_version
from loadvane.store.models import trainings_of
from loadvane.store.points import points_of
from loadvane.store.readings import readings_between
from loadvane.store.states import read_state
from loadvane.store.steps import steps_between
from loadvane_models.forecast.summary import ModelSummary
from loadvane_models.series.rollup import Checkpoint
from tests.daemon.pipeline.site_rig import METER, SMALL_MODELS, Rig, day, office

# The newest schema that a release has written. Its fixture, and those before it, are never made again.
RELEASED = 0
FOLDER = Path(__file__).parent / "versions"
POINTS = {"main": METER, "pulses": {"kind": "counter", "unit": "kWh", "part_of": "main"}}
MODELS = SMALL_MODELS | {"ga_tcn": {"epochs": 1, "filters": 4, "attention_units": 4}}
FAULT, END = day(21, 19), day(22, 5)
STORED_TYPES = SiteState, Event, Action, ModelSummary, Checkpoint, Ledger, _Alert, _Birth


def layout(db):
    """A line for each table and index, and for each field of what is stored as JSON."""
    rows = db.execute("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL")
    statements = (" ".join(re.findall(r"\w+|\S", re.sub("--.*", "", sql))) for (sql,) in rows)
    return sorted({*statements, *_fields(STORED_TYPES, set())})


def _fields(kinds, seen):
    for kind in kinds:
        yield from _fields(get_args(kind), seen)
        if not isinstance(kind, type) or kind in seen:
            continue
        seen.add(kind)
        if issubclass(kind, Enum):
            yield from (f"{kind.__name__} may be {member.value!r}" for member in kind)
        elif hints := get_type_hints(kind):
            is_ordered = not issubclass(kind, Struct) or kind.__struct_config__.array_like
            for place, (name, hint) in enumerate(hints.items()):
                shape = re.sub(r"<\w+ '|'>|\w+\.", "", str(hint))
                yield f"{kind.__name__}{[place] if is_ordered else ''}.{name}: {shape}"
            yield from _fields(hints.values(), seen)


def contents(db):
    """What a user would miss, read through the product's own functions."""
    state, everything = SiteState.decode(read_state(db, "hq")), (0, millis(day(1000)))
    points = {}
    for point in points_of(db, "hq"):
        series = {
            "readings": readings_between(db, point.id, *everything)["value"],
            "steps": steps_between(db, point.id, *everything)["value"],
            "forecasts": forecasts_between(db, point.id, *everything)["expected"].dropna(),
        }
        points[point.name] = {name: [len(own), round(float(own.sum()), 3)] for name, own in series.items()}
    alarms = {
        alarm.id: [alarm.raised, *(str(event.name) for event in history_of(db, alarm.id))]
        for alarm in find_alarms(db)
    }
    learned = {"judged_until": state.frontier, "model": state.schedule.model}
    return {"points": points, "alarms": alarms, "trainings": len(trainings_of(db, "hq"))} | learned


def readings():
    table = leave_lights_on(office(25), FAULT, END)
    return table.assign(pulses=(table["main"] / 10).cumsum().shift(fill_value=0).round(2))


def make_fixture():
    version = current_version()
    if version <= RELEASED:
        sys.exit(f"Schema {version} has been released. Add a migration to store/migrations.py first.")
    with TemporaryDirectory() as scratch, open_database(Path(scratch, "state")) as db:
        rig = Rig(db, Path(scratch), POINTS, models=MODELS)
        rig.run(readings()[:END])
        (alarm,) = find_alarms(db, listed=True)
        submit(rig.settings, AlarmAction(Verb.ACKNOWLEDGE, "hq", (alarm.id,), who="caretaker"))
        (FOLDER / f"{version}.zip").unlink(missing_ok=True)
        write_backup(rig.settings.state_dir, FOLDER / f"{version}.zip")
        described = json.dumps({"contents": contents(db), "layout": layout(db)}, indent=1)
        (FOLDER / f"{version}.json").write_text(described + "\n", encoding="utf-8")


if __name__ == "__main__":
    make_fixture()
