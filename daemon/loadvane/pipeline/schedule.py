"""When models are trained, in event time. Like `advance`, these decisions know no clock."""

from loadvane.clock import DAY, HOUR, millis
from loadvane.pipeline.roster import Roster
from loadvane.pipeline.state import DailyErrors, SiteState, Training
from loadvane_models.forecast.options import MIN_TRAINING

REVIEW_EVERY = 3 * DAY
# A new model takes effect this long after its training falls due, however quick the computer is.
TRAINING_ALLOWANCE = 3 * HOUR
SHORTEST_MODEL_LIFE = 6 * DAY
FIRST_RETRY = HOUR


def plan_first_review(state: SiteState, first_step: int) -> None:
    """As soon as there is enough history, and all that is muted has been learned."""
    muted_until = max(state.point(key).muted_until for key in state.meters)
    state.schedule.review_at = max(first_step + millis(MIN_TRAINING), muted_until, state.frontier)


def boundary(state: SiteState) -> int:
    """No forecast may be issued for this step, or a later one, until the schedule has been seen to."""
    schedule = state.schedule
    assert schedule.review_at is not None
    return schedule.pending.effective if schedule.pending else schedule.review_at


def reason_to_train(state: SiteState, roster: Roster, first_step: int) -> str | None:
    """Any reason but drift, which it takes a worker to find."""
    schedule = state.schedule
    if schedule.afresh:
        return schedule.afresh
    if schedule.failures:
        return "the last training failed"
    if schedule.recipe != roster.recipe:
        return "points or settings changed"
    if all(meter.last_read <= schedule.trained_at for meter in state.meters.values()):
        return None
    # A young model is replaced sooner, because each week adds much to what it can learn from.
    while_young = max((schedule.trained_at - first_step) // 2, SHORTEST_MODEL_LIFE)
    life = min(millis(roster.site.models.retrain_every), while_young)
    return "on schedule" if state.frontier >= schedule.trained_at + life else None


def conclude_review(state: SiteState, roster: Roster, reason: str | None) -> None:
    """Order a training if there is a reason for one, and set the next review."""
    schedule, now = state.schedule, state.frontier
    schedule.review_at = roster.site.grid.ceil(now + _between_reviews(roster))
    if reason is None:
        return
    afresh = schedule.afresh is not None
    selection_is_old = now >= schedule.selected_at + millis(roster.site.models.reselect_every)
    schedule.pending = Training(
        due=now,
        effective=now if afresh else now + TRAINING_ALLOWANCE,
        reason=reason,
        reselect=afresh or selection_is_old or schedule.recipe != roster.recipe,
        warm=not afresh,
        masks={key: list(state.point(key).masks.values()) for key in state.meters},
        recipe=roster.recipe,
    )
    if reason == "drift":
        for meter in state.meters.values():
            meter.errors = DailyErrors()


def conclude_training(state: SiteState, roster: Roster, model: str | None) -> None:
    """Put the model in force. Without one, the last good one stays, and the next review tries again."""
    schedule, training = state.schedule, state.schedule.pending
    assert training is not None
    schedule.pending = None
    if model is not None:
        schedule.model, schedule.model_from, schedule.afresh = model, training.due, None
        schedule.trained_at, schedule.recipe = training.due, training.recipe
        if training.reselect:
            schedule.selected_at = training.due
        if not training.warm:
            # Sites that begin together would otherwise retrain in the same hour for ever.
            sites = list(roster.settings.sites)
            wait = _between_reviews(roster) * (len(sites) + sites.index(roster.name)) // len(sites)
            schedule.review_at = roster.site.grid.ceil(training.due + wait)


def plan_retry(state: SiteState, roster: Roster) -> None:
    """After a worker's failure. The wait doubles each time, up to the usual one between reviews."""
    schedule = state.schedule
    wait = min(FIRST_RETRY << schedule.failures, REVIEW_EVERY)
    schedule.review_at = roster.site.grid.ceil(state.frontier + wait)
    schedule.failures += 1


def start_afresh(state: SiteState, reason: str) -> None:
    schedule = state.schedule
    schedule.review_at, schedule.pending, schedule.afresh = None, None, reason


def _between_reviews(roster: Roster) -> int:
    return max(min(REVIEW_EVERY, millis(roster.site.models.retrain_every)), 2 * TRAINING_ALLOWANCE)
