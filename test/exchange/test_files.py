import csv
import json
import random
import re
from dataclasses import replace

import pytest

from navmetrics_ros.analysis.summary.figures import summarise
from navmetrics_ros.core.record import run_to_dict
from navmetrics_ros.core.run import Impact
from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.exchange.csv_runs import COLUMNS
from navmetrics_ros.exchange.files import read_runs, write_runs
from navmetrics_ros.store.sources import load
from navmetrics_ros.store.sqlite import Store
from support.mixed_runs import mixed_runs
from support.runs import make_run

FORMATS = pytest.mark.parametrize("name", ["runs.csv", "runs.jsonl"])


@pytest.fixture
def saved(tmp_path):
    def save(text, name="runs.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


def cells(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def edited(path, *, drop=(), **changes):
    rows = [{k: v for k, v in (row | changes).items() if k not in drop} for row in cells(path)]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return load([path])


@FORMATS
def test_an_export_reads_back_as_the_same_runs(tmp_path, name):
    many = (Impact(1.0, (1.0, 2.0), 0.5, 2.0, "force", other="a long name" * 9),) * 1000
    runs = [*mixed_runs(80), make_run(impacts=many, collisions=1000)]
    write_runs(runs, tmp_path / name)
    expected = [replace(run, track=()) for run in runs] if "csv" in name else runs
    assert load([tmp_path / name]) == expected


@FORMATS
def test_an_export_of_no_runs_reads_back(tmp_path, name):
    write_runs([], tmp_path / name)
    assert load([tmp_path / name]) == []


def test_text_is_never_a_formula_and_comes_back_as_it_was(tmp_path):
    rng = random.Random(5)
    labels = ["=1+1", "@SUM(A1)", "a;=1", "'=1", "007", "nan", "1,5"]
    labels += ["".join(rng.choices("=+-@'\"; ,\t\r\né", k=rng.randint(1, 5))) for _ in range(1500)]
    write_runs([make_run(label=label) for label in labels], path := tmp_path / "runs.csv")
    assert not [row for row in cells(path) if re.search(r"(\A|[;\t\r\n]) *[=+@-]", row["label"])]
    assert [run.label for run in read_runs(path)] == labels


@pytest.mark.parametrize(
    "text",
    [
        "outcome,path_length_m,optimal_length_m\nArrive,12.5,10\nCollision,3,9\nTime-out,,\n",
        "\ufeffOutcome;Path length (m);OPTIMAL_LENGTH_M\r\nARRIVE;12,5;10\r\n;;\r\n\r\n"
        "collision;3;9\r\ntime-out;NaN;N/A\r\n",
        '{"Outcome":"Arrive","path_length_m":12.5,"optimal_length_m":10}\n\n'
        '{"outcome":"Collision"}\n{"outcome":"Time-out","path_length_m":NaN}',
        '[\n {"outcome": "arrived", "spl": 0.8},\n {"outcome": "collision"},\n'
        ' {"outcome": "timeout"}\n]',
    ],
)
def test_other_tools_files(saved, text):
    summary = summarise(load([saved(text, "runs.txt")]))
    assert summary.outcomes == {"arrived": 1, "collision": 1, "timeout": 1}
    assert (summary.spl, summary.collision_rate) == pytest.approx((0.8 / 3, 1 / 3))


def test_other_columns(saved):
    head = "outcome,goal_x,goal_y,spoiled,seed,job,excluded,deadline_s,duration_s,scored\n"
    late, left_out = load([saved(head + "arrived,1,-2,YES,007,N/A,FALSE,5,6,\narrived,,,,,,,,,no")])
    assert (late.goal, late.extra) == ((1, -2), {"spoiled": 1, "seed": "007"})
    assert (late.job, late.scored, late.on_time, left_out.scored) == (None, True, False, False)


@pytest.mark.parametrize(
    "text", ["id,outcome\n1,arrived\n1,arrived\n,arrived\n", '{"id":1,"outcome":"arrived"}\n' * 3]
)
def test_other_tools_rows_are_never_merged(saved, tmp_path, text):
    one, other = saved(text, "one.txt"), saved(text, "other.txt")
    assert len(load([one, other])) == 6
    write_runs(load([one]), export := tmp_path / "export.csv")
    assert len(load([one, one, export])) == 3


@FORMATS
def test_the_latest_revision_of_our_own_run_wins(tmp_path, name):
    write_runs([make_run("timeout", id="a"), make_run(id="a")], tmp_path / name)
    assert [(run.id, run.outcome) for run in load([tmp_path / name])] == [("a", "arrived")]


@pytest.mark.parametrize("column", [name for name in COLUMNS if name != "outcome"])
def test_deleting_a_column_of_an_export_keeps_the_scores(tmp_path, column):
    runs = [make_run(path_length_m=20.0), make_run(impulse=2.0), make_run(duration_s=700.0)]
    write_runs(runs, path := tmp_path / "runs.csv")
    found = [(run.outcome, run.spl) for run in edited(path, drop=[column])]
    assert found == [("arrived", 0.5), ("collision", 0), ("timeout", 0)]


def test_an_edited_cell_of_an_export_counts(tmp_path):
    write_runs([make_run(collisions=None)], path := tmp_path / "runs.csv")
    assert edited(path, path_length_m="40")[0].spl == 0.25
    (run,) = edited(path, outcome="aborted")
    assert (run.outcome, run.spl, run.cost.revenue, run.collided) == ("aborted", 0, 0, None)


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        ("duration_s", "slow"),
        ("duration_s", "-1"),
        ("collisions", "1.5"),
        ("spl", "80"),
        ("simulated", "2"),
        ("spoiled", "perhaps"),
        ("spoiled", "3"),
        ("started_at", "01/03/2026"),
        ("goal", "kitchen"),
        ("goal_x", "1"),
        ("cost.energy", "-1"),
        ("ending", "won"),
        ("schema", "9"),
    ],
)
def test_a_bad_cell_is_named_by_row_and_column(saved, column, cell):
    with pytest.raises(NavmetricsError, match=f"runs.csv, row 4, column {column}: "):
        load([saved(f"outcome,{column}\narrived,\n\narrived,{cell}\n")])


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("id,outcome\n1,won\n", "a.csv", "row 2, column outcome: 'won': must be one of arrived"),
        ("id,outcome\n1,\n", "a.csv", "row 2, column outcome: it is empty"),
        ("id,verdict\n1,arrived\n", "a.csv", "no column outcome"),
        ("outcome\narrived\n".encode("utf-16"), "a.csv", "UTF-8"),
        ('{"outcome":"arrived"}\n{"outcome":"arr', "a.jsonl", "line 2, column 12: not JSON"),
        ('{"outcome":"arrived"}\n{"outcome":"arrived","spl":2}', "a.jsonl", "line 2: spl"),
        ("7\n", "a.jsonl", "line 1: a run must be a JSON object"),
        ('{"runs":3,"outcomes":{}}', "a.json", "this is a summary, not runs"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(saved, text, name, message):
    with pytest.raises(NavmetricsError, match=message):
        load([saved(text, name)])


@pytest.mark.parametrize("indent", [None, 2])
def test_the_json_output_of_demo_and_score_is_a_source(saved, indent):
    runs = mixed_runs(5)
    document = {"runs": [run_to_dict(run) for run in runs], "summary": summarise(runs).to_dict()}
    assert load([saved(json.dumps(document, indent=indent), "out.json")]) == runs


@FORMATS
def test_a_write_that_fails_leaves_the_old_file(saved, tmp_path, name):
    def runs():
        yield make_run()
        raise KeyboardInterrupt

    path = saved("old", name)
    with pytest.raises(KeyboardInterrupt):
        write_runs(runs(), path)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_a_store_is_never_overwritten(tmp_path):
    with Store(path := tmp_path / "store.csv", create=True) as store:
        store.save([make_run()])
    with pytest.raises(NavmetricsError, match="is a store"):
        write_runs([], path)
    assert len(load([path])) == 1


@pytest.mark.parametrize(
    ("name", "text", "tags"),
    [
        ("t.csv", "outcome,tags,map_id\narrived,night,7\n", "night"),
        ("t.csv", 'outcome,tags,map_id\narrived,"{night,wet}",7\n', "{night,wet}"),
        ("t.jsonl", '{"outcome": "arrived", "tags": ["night"], "map_id": "7"}', ["night"]),
    ],
)
def test_another_tools_tags_and_map_id_are_its_own(tmp_path, name, text, tags):
    (tmp_path / name).write_text(text)
    (run,) = read_runs(tmp_path / name)
    assert (run.tags, run.map_id, run.extra) == ({}, None, {"tags": tags, "map_id": "7"})
