"""What a bag's files hold reaches the engine, however it is stored or cut."""

import random
import sqlite3

import pytest
from pytest import approx

pytest.importorskip("rosbags")

from navmetrics_ros import NavmetricsError, score_bag
from navmetrics_ros.bags.bag import Bag
from support.bags import EPOCH_NS, Recording

STRAIGHT = {"reference.sources": "straight"}


@pytest.mark.parametrize("form", ["mcap", "db3"])
@pytest.mark.parametrize("relative", [lambda _: True, lambda n: n % 2], ids=["all", "every other"])
def test_topics_stored_with_no_leading_slash(tmp_path, form, relative):
    bag = Recording(odom="/r1/odom").drive(1).start(6.5, "/r1").drive(12).stop("/r1").drive(1)
    bag.topics |= {topic[1:]: kind for topic, kind in bag.topics.items()}
    bag.messages = [
        (time_ns, topic[1:] if relative(n) else topic, raw)
        for n, (time_ns, topic, raw) in enumerate(bag.messages)
    ]
    path = getattr(bag, form)(tmp_path / f"a.{form}")
    (run,) = score_bag(path, settings=STRAIGHT)
    assert (run.outcome, run.robot, run.pose_source) == ("arrived", "r1", "/r1/odom")
    assert (run.path_length_m, run.optimal_length_m) == approx((6, 6))
    with Bag(path) as opened:
        assert opened.topics["/r1/odom"].count == 280


def random_bag(sizes, count):
    rng, bag = random.Random(1), Recording()
    bag.topics = dict.fromkeys(("/a", "/b", "/c"), "std_msgs/msg/Empty")
    bag.messages = [
        (EPOCH_NS + n, rng.choice([*bag.topics]), b"\0" + rng.randbytes(rng.choice(sizes)))
        for n in range(count)
    ]
    return bag


def read(path):
    with Bag(path) as bag:
        return list(bag.messages(bag.topics)), bag.damaged


@pytest.mark.parametrize("rest", [b"", b"\0"], ids=["cut", "never written"])
@pytest.mark.parametrize(("sizes", "count"), [([700], 4000), ([0, 99, 4050, 4070, 30_000], 400)])
def test_a_db3_is_read_up_to_wherever_it_is_cut(tmp_path, sizes, count, rest):
    bag, path = random_bag(sizes, count), tmp_path / "a.db3"
    whole = bag.db3(path).read_bytes()
    for twentieths in range(1, 20):
        size = len(whole) * twentieths // 20
        size -= size % 4096 if rest else 0
        path.write_bytes(whole[:size] + rest * (len(whole) - size))
        found, damaged = read(path)
        assert damaged
        assert found == bag.messages[: len(found)]
        kept, written = (sum(len(raw) for *_, raw in part) for part in (found, bag.messages))
        assert kept / written == approx(twentieths / 20, abs=0.03)


def test_a_db3_that_lacks_one_byte_is_damaged(tmp_path):
    bag, path = random_bag([700], 100), tmp_path / "a.db3"
    path.write_bytes(bag.db3(path).read_bytes()[:-1])
    assert read(path) == (bag.messages[:95], True)


def test_a_db3_is_not_read_past_a_lost_page(tmp_path):
    bag, path = random_bag([700], 100), tmp_path / "a.db3"
    whole = bag.db3(path).read_bytes()
    at = whole.index(bag.messages[50][2]) // 4096 * 4096
    path.write_bytes(whole[:at] + bytes(4096) + whole[at + 4096 :])
    assert read(path) == (bag.messages[:50], True)


def test_a_cut_db3_from_which_a_topic_was_deleted(tmp_path):
    bag, path = random_bag([300], 1000), tmp_path / "a.db3"
    db = sqlite3.connect(bag.db3(path))
    db.executescript("DELETE FROM messages WHERE topic_id = 1; VACUUM")
    db.close()
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    found, _ = read(path)
    assert len(found) > 280
    assert found == [message for message in bag.messages if message[1] != "/b"][: len(found)]


def test_the_runs_in_the_first_half_of_a_long_db3(tmp_path):
    bag = Recording().drive(1).start(5.5).drive(10).stop().drive(1).start(99).drive(160).stop()
    path = bag.db3(tmp_path / "a.db3")
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2])
    first, second = score_bag(path, settings=STRAIGHT)
    assert (first.outcome, first.path_length_m) == ("arrived", approx(5))
    assert (second.outcome, second.path_length_m) == ("interrupted", approx(37, abs=1))
    assert "bag_damaged" in first.warning_codes
    for size in (20, 100, 4096, 6000, 9000):
        path.write_bytes(whole[:size])
        with pytest.raises(NavmetricsError, match=r"cut|cannot be read"):
            score_bag(path)
