"""Timelines of a broker with a window, and an intake that commits at the pace."""

from collections import deque

import pytest

from loadvane.ingest.pace import Pace

COMMIT_SECONDS = 0.002


def commits(arrivals, window=60_000, pace=None):
    """The time of each commit, and the arrivals that it held."""
    pace, queue, batch, made, now = pace or Pace(has_asked_for_window=True), deque(arrivals), [], [], 0.0
    while queue or batch:
        due = now + pace.patience(now, len(batch), len(batch), len(batch))
        if not batch or (due > now and queue and queue[0] <= due and len(batch) < window):
            batch.append(queue.popleft())
            now = max(now, batch[-1])
            pace.hear(now)
        else:
            now = due + COMMIT_SECONDS
            pace.note_commit(due, now, len(batch), len(batch))
            made.append((now, batch))
            batch = []
    return made


def longest_wait(made):
    return max(time - batch[0] for time, batch in made)


def steady(rate, seconds):
    return [count / rate for count in range(round(rate * seconds))]


def test_rare_messages_are_committed_at_once():
    assert longest_wait(commits(steady(1 / 15, 3600))) < 0.2


@pytest.mark.parametrize("rate", [1 / 6, 1, 3, 7, 10, 15, 30, 90, 300])
def test_a_steady_stream_is_gathered_but_never_for_long(rate):
    made = commits(steady(rate, 600))

    last_minutes = [batch for time, batch in made if time > 480]
    assert len(last_minutes) <= (14 if rate < 200 else 26)
    assert longest_wait(made) < 10.1


def test_bursts_with_short_pauses_share_commits_and_the_last_does_not_wait():
    arrivals = [0.04 * (count // 100) for count in range(20_000)]

    made = commits(arrivals)

    assert len(made) <= 4
    assert made[-1][0] - arrivals[-1] < 0.2


def test_a_window_that_has_narrowed_is_learned_again():
    pace = Pace(has_asked_for_window=True)
    pace.note_commit(-60, -60, 500, 500)

    assert longest_wait(commits(steady(2000, 20), window=20, pace=pace)) * 2000 < 1000


@pytest.mark.parametrize(("window", "rate"), [(1, 200), (5, 1000), (20, 4000)])
@pytest.mark.parametrize("has_asked", [True, False])
def test_a_narrow_window_does_not_overflow_mosquittos_queue(window, rate, has_asked):
    made = commits(steady(rate, 20), window, Pace(has_asked_for_window=has_asked))

    assert longest_wait(made) * rate < 1000


def test_a_wide_window_that_was_not_asked_for_is_not_relied_on():
    pace = Pace(has_asked_for_window=False)
    pace.note_commit(-60, -60, 500, 500)

    assert longest_wait(commits(steady(4000, 5), window=20, pace=pace)) < 0.02
