import msgspec
import numpy as np
import pytest

from loadvane_models.forecast.blend import Blend
from loadvane_models.series.calendar import Moment


def moment(step):
    return Moment(step // 24, step % 24 * 60, step // 24 % 7, True, False, False, "")


def run(blend, readings, **members):
    """The blend's (value, lower, upper) before each reading. A member is a constant or a sequence."""
    forecasts = []
    for step, actual in enumerate(np.asarray(readings, float).tolist()):
        guesses = {name: float(guess[step] if np.ndim(guess) else guess) for name, guess in members.items()}
        forecasts.append(blend.combine(guesses, moment(step)))
        blend.learn(guesses, forecasts[-1], moment(step), actual)
    return np.array([msgspec.structs.astuple(forecast) for forecast in forecasts]).T


def noise(count, seed=0):
    return np.random.default_rng(seed).normal(size=count)


def test_a_member_joins_only_when_it_beats_the_profile():
    blend, readings = Blend(), 100 + noise(600)
    assert not blend.is_trained

    run(blend, readings, profile=103, ga_tcn=110)
    assert (blend.is_trained, blend.weights()) == (False, {"profile": 1, "ga_tcn": 0})

    run(blend, readings, profile=103, ga_tcn=110, cluster_ensemble=100)
    assert blend.is_trained
    assert blend.weights()["cluster_ensemble"] > 0.9
    assert blend.recent_errors()["blend"] < blend.recent_errors()["last_value"]


def test_the_profile_stands_in_for_members_that_fall_away():
    blend = Blend()
    run(blend, 100 + noise(200), profile=103, ga_tcn=100)

    assert run(blend, [100], profile=103)[0] == pytest.approx([103], abs=0.5)
    assert not blend.is_trained


def test_a_habit_that_no_member_has_learned_is_partly_made_up_for():
    readings = 100 + noise(1200) + 3 * (np.arange(1200) % 24 == 7)

    last_day = run(Blend(), readings, profile=100)[0, -24:]

    assert last_day.argmax() == 7
    assert 100.1 < last_day[7] < 103


def test_the_interval_holds_nine_in_ten_by_day_and_by_night():
    day = np.arange(6000) % 24 >= 12
    readings = 100 + np.random.default_rng(0).laplace(size=6000) * np.where(day, 5, 1)

    _, lower, upper = run(Blend(), readings, profile=100)

    inside = (lower <= readings) & (readings <= upper)
    assert (inside[day].mean(), inside[~day].mean()) == pytest.approx((0.9, 0.9), abs=0.03)
    assert (upper - lower)[day].mean() > 3 * (upper - lower)[~day].mean()


@pytest.mark.parametrize(
    "wild", [[1e36], [1e12], 100 * 1.4 ** np.arange(70)], ids=["1e36", "1e12", "runaway"]
)
def test_wild_readings_do_not_leave_the_interval_useless(wild):
    readings = np.concatenate([100 + noise(500), wild, 100 + noise(170, 1)])

    _, lower, upper = run(
        Blend(), readings, profile=np.where(readings < 1e15, np.roll(readings, 1), 100).clip(0, 1e14)
    )

    assert (upper - lower)[-1] < 8 * (upper - lower)[499]


def test_the_interval_is_ready_when_a_meter_wakes_from_a_summer_at_zero():
    winter = 50 + 5 * noise(500)
    readings = np.concatenate([winter, np.zeros(4000), winter])

    _, lower, upper = run(Blend(), readings, profile=np.where(readings > 0, 50, 0))

    assert ((lower <= readings) & (readings <= upper))[-500:-400].mean() > 0.8


def test_only_a_meter_that_has_been_negative_is_forecast_to_be():
    assert run(Blend(), np.abs(noise(100)), profile=-1).min() == 0
    assert run(Blend(), noise(100), profile=-1)[0, -1] < 0


def test_the_state_survives_json_exactly():
    blend = Blend()
    run(blend, [0, 0, 1e36, *noise(100)], profile=0, ga_tcn=0.1)

    assert msgspec.json.decode(msgspec.json.encode(blend), type=Blend) == blend
