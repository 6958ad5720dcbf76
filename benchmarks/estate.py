"""A state folder of many sites that have run for a year.

Training each would take an hour, so one site is trained with default settings and copied under other ids.
"""

import msgspec
import pandas as pd

from loadvane.clock import millis
from loadvane.pipeline.replay import replay
from loadvane.pipeline.rolling import roll_up_site
from loadvane.simulate.office import simulate_office
from loadvane.store.database import open_database, transaction
from loadvane.store.models import load_model, save_model
from loadvane.store.points import point_id
from loadvane.store.readings import add_readings
from loadvane.store.states import read_state, write_state
from loadvane_models.forecast.options import LOOKBACK
from loadvane_models.series.calendar import Calendar

METERS = ("main", "cooling", "heating")
POINTS = (*METERS, "outdoor_temp")
SITE = """
[sites.{name}]
timezone = "Europe/London"
country = "GB"
points.main = {{ {source}, value = "main", kind = "power", unit = "kW" }}
points.cooling = {{ {source}, value = "cooling", kind = "power", unit = "kW" }}
points.heating = {{ {source}, value = "heating", kind = "power", unit = "kW" }}
points.outdoor_temp = {{ {source}, value = "outdoor_temp", kind = "sensor", unit = "°C" }}
"""


def site_settings(names):
    return "".join(SITE.format(name=name, source=f'topic = "bas/{name}", time = "ts"') for name in names)


def office_hours(end, days, seed=41):
    times = pd.date_range(end=end, periods=days * 24, freq="h")
    return simulate_office(times, Calendar("Europe/London", "GB"), seed)[list(POINTS)]


def store(db, site, readings):
    """Gives the points' keys."""
    ids = [point_id(db, site, name) for name in POINTS]
    times = list(map(millis, readings.index))
    with transaction(db):
        for point, name in zip(ids, POINTS, strict=True):
            add_readings(db, [(point, t, v, None, 0) for t, v in zip(times, readings[name], strict=True)])
    return list(map(str, ids))


def rekeyed(value, keys):
    if isinstance(value, dict):
        return {rekeyed(key, keys): rekeyed(inner, keys) for key, inner in value.items()}
    if isinstance(value, list):
        return [rekeyed(inner, keys) for inner in value]
    return keys.get(value, value) if isinstance(value, str) else value


def train_first_site(settings, readings):
    """Gives its points' keys, its state and its model. The last days are judged, so the blend has learned."""
    first = next(iter(settings.sites))
    with open_database(settings.state_dir, durable=False) as db:
        keys = store(db, first, readings)
        replay(settings, first, millis(readings.index[-48]))
        state = msgspec.json.decode(read_state(db, first))
    return keys, state, load_model(settings.state_dir, state["schedule"]["model"])


def copy_to_other_sites(settings, readings, keys, state, model):
    recent, model = readings[readings.index[-1] - LOOKBACK :], msgspec.msgpack.decode(model)
    with open_database(settings.state_dir, durable=False) as db:
        for site in list(settings.sites)[1:]:
            own_keys = dict(zip(keys, store(db, site, recent), strict=True))
            roll_up_site(db, site, settings.sites[site], None)
            own, own_model = rekeyed(state, own_keys), msgspec.msgpack.encode(rekeyed(model, own_keys))
            own["schedule"]["model"] = save_model(settings.state_dir, site, own_model)
            with transaction(db):
                write_state(db, site, msgspec.json.encode(own))
