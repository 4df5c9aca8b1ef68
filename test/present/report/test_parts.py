import base64
import io
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
from PIL import Image

from navmetrics_ros.analysis.summary.figures import summarise
from navmetrics_ros.core.run import Impact
from navmetrics_ros.exchange.files import write_runs
from navmetrics_ros.present import formats
from navmetrics_ros.present.report import breakdown
from navmetrics_ros.present.report.pictures import picture
from navmetrics_ros.present.report.places import Places, Trouble
from navmetrics_ros.present.web import words
from navmetrics_ros.reference.grid import OccupancyMap
from navmetrics_ros.store.history import History
from navmetrics_ros.store.sqlite import Store
from support.runs import EPOCH, make_run, room


def placed(frame="map", at=(1.0, 1.0), **fields):
    return make_run(frame=frame, start=at, track=(at, (at[0] + 3, at[1] + 3)), **fields)


def places(history, given=None):
    found = Places(history, given)
    for listed in history.listed():
        found.add(listed)
    return found.busiest_first()


def test_only_runs_of_the_maps_frame_and_site_are_drawn_on_it():
    runs = [placed(), placed(robot="r2"), placed("odom"), placed(at=(90.0, 90.0)), make_run()]
    found = [(*p.frames, p.outline is not None, p.runs) for p in places(History(runs), room())]
    assert found == [("map", True, 2), ("odom", False, 1), ("map", False, 1)]
    assert places(History([placed("odom")]), room())[0].outline is None
    assert places(History([placed("world")]), room())[0].outline is not None
    assert places(History([placed(), placed("world")]), room())[1].outline is None


def test_robots_on_one_map_share_one_picture_whatever_they_call_its_frame():
    def robots(**fields):
        return History([placed(f"{name}/map", robot=name, **fields) for name in "abc"])

    assert [list(p.robots) for p in places(robots(), room())] == [["a", "b", "c"]]
    assert [p.runs for p in places(robots(map_id="one that was not kept"))] == [3]
    assert [p.runs for p in places(robots())] == [1, 1, 1]  # they may be at three sites


def test_each_run_is_drawn_on_the_map_that_it_ran_on(db):
    maps = {"a": room(), "b": room(), "c": room(80)}
    with Store(db, create=True) as store:
        store.save([placed(robot=name, map_id=m.id) for name, m in maps.items()], maps.values())
        store.save([placed(robot="a", map_id=maps["c"].id), placed(robot="d")])
        found = [(list(p.robots), p.outline and p.outline.id) for p in places(store.history())]
    assert found == [(["a", "b"], room().id), (["c", "a"], room(80).id), (["d"], None)]


@pytest.mark.parametrize("side", [100, 3001])
def test_a_hit_is_drawn_on_the_wall_that_was_hit(side):
    cells = np.zeros((side, side), np.int8)
    cells[side // 5, side // 2] = 100
    grid = OccupancyMap(cells, 10 / side, (-2.0, 3.0))
    wall = (-2 + (side // 2 + 0.5) * 10 / side, 3 + (side // 5 + 0.5) * 10 / side)
    run, trouble = placed(at=(0.0, 9.0), impacts=(Impact(1.0, wall),), collisions=1), Trouble()
    trouble.add(run)
    drawn = picture([run], trouble, grid)
    url, left, top, width, height = drawn.image
    pixels = np.array(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))))
    ((row, column),) = np.argwhere(pixels) + 0.5
    expected = left + column * width / pixels.shape[1], top + row * height / pixels.shape[0]
    hit = tuple(map(float, drawn.hits[1:-3].split(",")))
    assert hit == pytest.approx(expected, abs=1)
    assert hit[1] > drawn.height / 2  # low y is at the bottom


def test_a_bad_day_shows_in_the_trend():
    runs = [
        make_run("aborted" if day == 1 else "arrived", started_at=EPOCH + timedelta(day, 60 * i))
        for day in (5, 0, 1)
        for i in range(10)
    ]
    trend = breakdown.trend(
        {"": History(runs)}, {"": History(runs).tallies_by("day")}, summarise(runs)
    )
    points = [(trend.ticks[p.x], p.figures["success_rate"][0]) for p in trend.series[""]]
    assert points == [("01 Mar", 1), ("02 Mar", 0), ("06 Mar", 1)]


def test_small_figures_keep_their_digits():
    amounts = [words.money(value) for value in (0.000123, -30.006, -1e-17, None)]
    assert amounts == ["0.000123", "−30.01", "0.00", "unknown"]
    assert formats.percent(0.99999) == "99.999%"


def test_each_store_brings_its_own_map(cli, tmp_path):
    for name, side in (("a.db", 100), ("b.db", 80)):
        with Store(tmp_path / name, create=True) as store:
            store.save([placed(map_id=room(side).id)], [room(side)])
    page = tmp_path / "out" / "r.html"
    cli("report", tmp_path / "a.db", tmp_path / "b.db", "-o", page)
    assert page.read_text().count("map overview gridded") == 2
    assert 'id="comparison"' in page.read_text()
    cli("report", tmp_path / "a.db", tmp_path / "b.db", "-o", page, "--no-compare")
    assert 'id="comparison"' not in page.read_text()


def test_options_reach_the_page(cli, tmp_path):
    runs = [placed(label="random", path_length_m=40.0), placed(label="expert")]
    runs.append(replace(placed(path_length_m=16.0), label="ours"))
    write_runs(runs, source := tmp_path / "runs.jsonl")
    Image.new("L", (100, 100), 254).save(tmp_path / "m.pgm")
    (tmp_path / "m.yaml").write_text(
        "image: m.pgm\nresolution: 0.1\norigin: [0, 0, 0]\nnegate: 0\n"
        "occupied_thresh: 0.65\nfree_thresh: 0.196\n"
    )
    cli(
        *("report", source, "-o", page := tmp_path / "r.html", "--map", tmp_path / "m.yaml"),
        *("--baseline", "random", "--reference", "expert", "--set", "cost.fee=77"),
    )
    html = page.read_text()
    assert "map overview gridded" in html
    assert "<td>0.500</td>" in html  # (0.625 − 0.25) / (1 − 0.25)
    assert "77.00" in html


def test_a_report_is_never_written_over_runs(cli, tmp_path):
    write_runs([make_run()], source := tmp_path / "runs.jsonl")
    before = source.read_bytes()
    assert "must end in .html" in cli.error("report", source, "-o", source)
    assert "cannot write" in cli.error("report", source, "-o", source / "r.html")
    assert source.read_bytes() == before


def test_runs_that_a_later_label_replaces_are_not_lost_in_silence(cli, tmp_path, caplog):
    run = make_run(label="a")
    write_runs([run, replace(run, label="b")], source := tmp_path / "both.jsonl")
    cli("report", source, "--label-a", "a", "--label-b", "b", "-o", tmp_path / "r.html")
    assert "1 of the runs labelled 'a' gave way" in caplog.text
