"""Poses taken in blocks give what they give one by one, which is the definition."""

import math
import random
from collections import deque

import pytest

pytest.importorskip("rosbags")
pytest.importorskip("mcap")

from rosbags.rosbag2 import StoragePlugin

from navmetrics_ros.bags import bag, replay
from navmetrics_ros.core.engine import Engine
from navmetrics_ros.core.record import run_to_dict
from navmetrics_ros.core.settings import Settings
from support import patrol
from support.patrol import Patrol

POSES = 1500
# Each changes the samples from some point on. `first` is the sample there.
FAULTS = {
    "wild pose": (1, lambda s, first: s._replace(x=s.x + 30)),
    "stray": (1, lambda s, first: s._replace(y=s.y + 0.04)),
    "no number": (2, lambda s, first: s._replace(y=math.nan)),
    "no speed": (2, lambda s, first: s._replace(speed_m_s=math.inf)),
    "no twist": (300, lambda s, first: s._replace(speed_m_s=0.0)),
    "held": (25, lambda s, first: s._replace(x=first.x, y=first.y)),
    "frozen": (200, lambda s, first: s._replace(x=first.x, y=first.y)),
    "coarse": (300, lambda s, first: s._replace(x=s.x // 0.02 * 0.02, y=s.y // 0.02 * 0.02)),
    "teleport": (POSES, lambda s, first: s._replace(x=s.x + 3)),
    "restart": (POSES, lambda s, first: s._replace(x=s.x - first.x, y=s.y - first.y)),
    "no stamp": (20, lambda s, first: s._replace(stamp_ns=0)),
    "stuck stamp": (10, lambda s, first: s._replace(stamp_ns=first.stamp_ns)),
    "out of order": (1, lambda s, first: s._replace(stamp_ns=s.stamp_ns - 300_000_000)),
    "time reset": (POSES, lambda s, first: s._replace(stamp_ns=s.stamp_ns - 50 * 10**9)),
    "clock set": (POSES, lambda s, first: s._replace(stamp_ns=s.stamp_ns + 50 * 10**9)),
    "burst": (12, lambda s, first: s._replace(time_ns=first.time_ns)),
    "silence": (POSES, lambda s, first: s._replace(time_ns=s.time_ns + 3 * 10**9)),
    "lost": (120, lambda s, first: None),
}


def recording(rng):
    robot = Patrol(
        rate_hz=rng.choice((10, 20, 50, 200)),
        noise_m=rng.choice((0, 0, 1e-4, 0.002, 0.01, 0.08)),
        jitter=rng.choice((0, 0.1, 0.4)),
        top_speed_m_s=rng.choice((0.2, 0.5, 2.0)),
        leg_s=rng.choice((4, 12)),
        seed=rng.random(),
    )
    samples = list(robot.samples(POSES))
    for count, change in rng.sample(list(FAULTS.values()), rng.choice((0, 1, 2, 6))):
        at = rng.randrange(len(samples))
        samples[at : at + count] = filter(
            None, [change(sample, samples[at]) for sample in samples[at : at + count]]
        )
    others = {name: rng.choice((0, 17, 60)) for name in ("battery", "localiser", "tf", "feedback")}
    messages = list(patrol.messages(samples, goals=rng.random() < 0.6, **others))
    for at in rng.sample(range(len(messages)), 6):
        time_ns, topic, raw = messages[at]
        bumper = patrol.serialised(patrol.TOPICS["/bumper"], state=at % 2)
        messages[at] = rng.choice(
            (
                (time_ns, "/bumper", bumper),
                (time_ns, topic, raw[:-9]),
                (time_ns, topic, raw.replace(b"base_link", b"base_mast")),
            )
        )
    return messages


def state(value):
    """All the numbers in a meter, however deep."""
    if isinstance(value, tuple | list | deque):
        return [number for item in value for number in state(item)]
    if isinstance(value, dict):
        return state([value[key] for key in sorted(value)])
    if type(value).__name__ == "PoseLog":
        return value.rows().ravel().tolist()
    return state(vars(value)) if hasattr(value, "__dict__") else [value]


def scored(path, monkeypatch):
    """The runs, the meters' state at each run's edge, and how many poses went in blocks."""
    states, taken = [], []

    class Watched(Engine):
        def feed(self, observation):
            if type(observation).__name__ in ("Statuses", "Contact"):
                states.append(state([self.motion.clock, self.motion.twist, self.locator.pose]))
            super().feed(observation)

        def feed_poses(self, steps, begin, end):
            end = super().feed_poses(steps, begin, end)
            taken.append(end - begin)
            return end

    monkeypatch.setattr(replay, "Engine", Watched)
    runs = replay.replay(path, Settings()).runs
    return [*states, *(state(run_to_dict(run)) for run in runs)], sum(taken)


@pytest.mark.parametrize("seed", range(24))
def test_blocks_agree_with_single_poses(seed, tmp_path, monkeypatch):
    rng = random.Random(seed)
    path = patrol.write(tmp_path / "bag", recording(rng), rng.choice(list(StoragePlugin)))
    monkeypatch.setattr(bag, "_BATCH_BYTES", rng.choice((150_000, 2 << 20)))
    in_blocks, taken = scored(path, monkeypatch)
    monkeypatch.setattr(replay, "odometry_in", lambda *_: None)
    singly, none = scored(path, monkeypatch)
    assert taken > 0 == none
    for ours, defined in zip(in_blocks, singly, strict=True):
        assert len(ours) == len(defined)
        differing = [pair for pair in zip(ours, defined, strict=True) if pair[0] != pair[1]]
        for got, expected in differing:
            assert got == pytest.approx(expected, rel=1e-9, abs=1e-9, nan_ok=True)


@pytest.mark.parametrize(("rate_hz", "noise_m"), [(20, 0.01), (50, 0.0), (200, 0.002)])
def test_ordinary_odometry_goes_in_blocks(rate_hz, noise_m, tmp_path, monkeypatch):
    samples = Patrol(rate_hz, noise_m, leg_s=10).samples(POSES)
    path = patrol.write(tmp_path / "bag", patrol.messages(samples, goals=True, battery=50))
    assert scored(path, monkeypatch)[1] > 0.9 * POSES
