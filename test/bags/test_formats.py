import random
import sqlite3

import pytest
from pytest import approx

pytest.importorskip("rosbags")
pytest.importorskip("mcap")

import zstandard
from mcap.reader import make_reader
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from navmetrics_ros import NavmetricsError, score_bag
from navmetrics_ros.bags.bag import Bag
from support.bags import EPOCH_NS, TYPES, Recording, message

STRAIGHT = ("--set", "reference.sources=straight")


@pytest.fixture(scope="module")
def two_runs():
    bag = Recording(each_step=lambda bag: bag.battery(voltage=24.0, current=-2.0)).drive(1)
    return bag.start(5.5).drive(10).stop().drive(1).start(7).drive(6).drive(4, -0.5).stop().drive(1)


def check(cli, path):
    runs = cli.json("score", path, *STRAIGHT)["runs"]
    figures = [(run["path_length_m"], run["spl"], run["mean_power_w"]) for run in runs]
    assert figures == [approx((5, 1, 48)), approx((5, 0.2, 48))]
    assert "damaged" not in str(runs)


@pytest.mark.parametrize("compression", ["NONE", "ZSTD", "LZ4"])
def test_a_bare_mcap_file(cli, tmp_path, two_runs, compression):
    check(cli, two_runs.mcap(tmp_path / "a.mcap", compression, chunk_size=20_000))


def test_an_mcap_without_chunks_or_summary(cli, tmp_path, two_runs):
    plain = dict.fromkeys(("use_chunking", "use_statistics", "repeat_channels"), False)
    check(cli, two_runs.mcap(tmp_path / "a.mcap", **plain))


def test_an_mcap_written_topic_by_topic(cli, tmp_path, two_runs):
    spaced = [
        (time_ns + n, topic, raw) for n, (time_ns, topic, raw) in enumerate(two_runs.messages)
    ]
    by_topic = sorted(spaced, key=lambda item: item[1])
    check(cli, two_runs.mcap(tmp_path / "a.mcap", messages=by_topic, chunk_size=20_000))


def test_a_split_bag_of_more_than_ten_parts_with_no_metadata(cli, tmp_path, two_runs):
    for part in range(12):
        messages = two_runs.messages[part * 80 : (part + 1) * 80]
        two_runs.mcap(tmp_path / f"bag_{part}.mcap", messages=messages)
    check(cli, tmp_path)


@pytest.mark.parametrize("mode", ["NONE", "FILE", "MESSAGE"])
def test_a_db3_folder(cli, tmp_path, two_runs, mode):
    writer = rosbag2.Writer(tmp_path / "bag", version=8)
    writer.set_compression(rosbag2.CompressionMode[mode], rosbag2.CompressionFormat.ZSTD)
    with writer:
        links = {
            t: writer.add_connection(t, k, typestore=TYPES) for t, k in two_runs.topics.items()
        }
        for time_ns, topic, raw in two_runs.messages:
            writer.write(links[topic], time_ns, raw)
    check(cli, tmp_path / "bag")
    check(cli, tmp_path / "bag" / "metadata.yaml")


def test_a_ros_1_bag(cli, tmp_path):
    types, kind = get_typestore(Stores.ROS1_NOETIC), "nav_msgs/msg/Odometry"
    with rosbag1.Writer(tmp_path / "a.bag") as writer:
        link = writer.add_connection("odom", kind, typestore=types)
        for step in range(101):
            odometry = message(
                kind, {"pose": {"pose": {"position": {"y": step / 50}}}}, types=types
            )
            writer.write(link, EPOCH_NS + step * 10**8, types.serialize_ros1(odometry, kind))
    (run,) = cli.json("score", tmp_path / "a.bag")["runs"]
    assert (run["path_length_m"], run["duration_s"]) == approx((2, 10))


@pytest.mark.parametrize(
    "write",
    [
        lambda bag, folder: bag.mcap(folder / "a.mcap"),
        lambda bag, folder: bag.mcap(folder / "a.mcap", "ZSTD", chunk_size=20_000),
        lambda bag, folder: bag.mcap(folder / "a.mcap", use_chunking=False),
        lambda bag, folder: bag.db3(folder / "a.db3"),
    ],
)
def test_a_bag_cut_by_power_loss_is_read_up_to_the_damage(cli, tmp_path, two_runs, write):
    path = write(two_runs, tmp_path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 7 // 10])
    runs = cli.json("score", tmp_path, *STRAIGHT)["runs"]
    assert [run["outcome"] for run in runs] == ["arrived", "interrupted"]
    assert all("damage" in run["warnings"][0] for run in runs)


def test_what_is_no_usable_bag_gets_one_line(cli, tmp_path):
    (tmp_path / "notes.mcap").write_text("hello")
    (tmp_path / "zero.db3").touch()
    (tmp_path / "packed.mcap.zstd").write_bytes(zstandard.compress(b"hello"))
    (tmp_path / "folder").mkdir()
    sqlite3.connect(tmp_path / "other.db").execute("CREATE TABLE t (x)").connection.close()
    Recording().mcap(tmp_path / "empty.mcap")
    Recording().battery(voltage=12.0).mcap(tmp_path / "battery.mcap")
    for name, cause in {
        "notes.mcap": "not a bag",
        "zero.db3": "not a bag",
        "packed.mcap.zstd": "not a bag",
        "folder": "not a bag",
        "other.db": "not a bag",
        "absent": "no such file",
        "empty.mcap": "is empty",
        "battery.mcap": "no usable odometry",
        ".": "several recordings",
    }.items():
        assert cause in cli.error("score", tmp_path / name)


@pytest.mark.parametrize("seed", range(10))
def test_the_mcap_reader_agrees_with_the_library(tmp_path, seed):
    rng, bag = random.Random(seed), Recording()
    bag.topics = dict.fromkeys(("/a", "/b", "/c"), "std_msgs/msg/Empty")
    times = rng.sample(range(10**6), 300)
    bag.messages = [
        (t, rng.choice([*bag.topics]), b"\0" + rng.randbytes(rng.randrange(99))) for t in times
    ]
    options = {"chunk_size": rng.choice([1, 500, 10**6])}
    path = bag.mcap(tmp_path / "a.mcap", rng.choice(["NONE", "ZSTD", "LZ4"]), **options)
    with path.open("rb") as file, Bag(path) as ours:
        theirs = make_reader(file).iter_messages(["/a", "/c"])
        assert list(ours.messages({"/a", "/c"})) == [
            (m.log_time, c.topic, m.data) for _, c, m in theirs
        ]


@pytest.mark.parametrize("form", ["NONE", "ZSTD", "LZ4", "db3"])
def test_corrupt_bytes_give_runs_or_a_clear_error(tmp_path, form):
    bag, rng, path = (
        Recording().drive(0.5).start(1).drive(1).stop(),
        random.Random(1),
        tmp_path / "a",
    )
    whole = (bag.db3(path) if form == "db3" else bag.mcap(path, form, chunk_size=4000)).read_bytes()
    scored = 0
    for _ in range(60):
        data = bytearray(whole)
        for _ in range(rng.choice([1, 3, 30])):
            data[rng.randrange(len(data))] = rng.randrange(256)
        path.write_bytes(data[: rng.choice([len(data), rng.randrange(len(data))])])
        try:
            scored += all((run.path_length_m or 0) < 5 for run in score_bag(path))
        except NavmetricsError:
            continue
    assert scored > 5


def test_scoring_a_bag_into_a_store_twice_adds_nothing(cli, tmp_path, two_runs):
    store, path = tmp_path / "runs.db", two_runs.mcap(tmp_path / "a.mcap")
    cli("score", path, "--store", store)
    before = store.read_bytes()
    cli("score", path.rename(tmp_path / "b.mcap"), "--store", store)
    assert store.read_bytes() == before
    cli("score", Recording().drive(1).start(1).drive(1).stop().mcap(path), "--store", store)
    cli("score", Recording().drive(1).start(9).drive(1).stop().mcap(path), "--store", store)
    assert cli.json("summary", store)["runs"] == 4
