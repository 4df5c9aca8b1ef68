"""Slow work holds up no page, and is not done again at each update."""

import threading

import pytest

from navmetrics_ros.errors import StoreError
from navmetrics_ros.present.site import background
from navmetrics_ros.present.site.background import Background
from support.fleet import eventually


@pytest.fixture
def jobs(monkeypatch):
    monkeypatch.setattr(background, "WAIT_S", 0.0)  # all work is slow
    return Background(rested=False)


def done(job):
    assert job.idle.wait(30)
    return job.answer()


def test_it_is_done_once_and_again_for_another_version(jobs):
    go, calls = threading.Event(), []

    def work():
        go.wait()
        calls.append(None)
        return len(calls)

    assert [jobs.ask("a", work, keep_s=999).answer().value for _ in range(3)] == [None] * 3
    go.set()
    assert [done(jobs.ask("a", work, keep_s=999)).value for _ in range(3)] == [1] * 3
    assert done(jobs.ask("a", work, keep_s=999, version=2)).value == 2


def test_what_the_reader_chose_goes_before_the_history(jobs):
    go, order = threading.Event(), []
    jobs.ask("busy", go.wait, keep_s=999)
    later = jobs.ask("history", lambda: order.append("history"), keep_s=999, rank=1)
    jobs.ask("chosen", lambda: order.append("chosen"), keep_s=999)
    go.set()
    done(later)
    assert order == ["chosen", "history"]


def test_a_failure_keeps_the_last_result_and_is_tried_again(jobs):
    def locked():
        raise StoreError("locked")

    first = done(jobs.ask("a", lambda: 1, keep_s=999))
    failed = done(jobs.ask("a", locked, keep_s=999, version=2))
    assert (failed.value, failed.problem, failed.read_s) == (1, "locked", first.read_s)
    eventually(lambda: done(jobs.ask("a", lambda: 2, keep_s=999, version=2)).value == 2)


def test_a_result_from_an_earlier_visit_is_not_shown_as_the_present_one(jobs):
    go = threading.Event()
    job = jobs.ask("a", lambda: 1, keep_s=0)
    done(job)
    job.asked_s -= 3600
    assert jobs.ask("a", go.wait, keep_s=0).answer().value is None
    go.set()
