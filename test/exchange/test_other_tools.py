"""Result tables in other tools' names and words."""

import json

import pytest
from pytest import approx

from navmetrics_ros import NavmetricsError, load_runs, summarise


@pytest.fixture
def table(tmp_path):
    def write(text, name="results.txt"):
        (tmp_path / name).write_text(text if isinstance(text, str) else json.dumps(text))
        return tmp_path / name

    return write


@pytest.fixture
def read(table):
    return lambda text, *columns: load_runs(table(text), settings={"table.columns": columns})


def outcomes(runs):
    return " ".join(run.outcome for run in runs)


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("success", "True", "False"),
        ("Success", "1.0", "0.0"),
        ("Goal reached?", "YES", "no"),
        ("succeeded", "pass", "FAIL"),
        ("success", "t", "f"),
        ("result", "goal_reached", "not reached"),
        ("result", "TaskResult.SUCCEEDED", "TaskResult.FAILED"),
        ("Result", "true", "false"),
        ("status", "STATUS_SUCCEEDED", "STATUS_ABORTED"),
        ("outcome", "Success", "Failed: no path"),
    ],
)
def test_the_usual_ways_to_say_that_a_run_arrived(read, name, good, bad):
    runs = read(f"n,{name},path_length_m,optimal_length_m\n1,{good},12,9\n2,{bad},2,9\n")
    assert outcomes(runs) == "arrived aborted"
    assert (summarise(runs).success_rate, summarise(runs).spl) == (0.5, 0.375)


EPISODES = [
    {"episode_id": 7, "success": 1.0, "spl": 0.9, "softspl": 0.85, "distance_to_goal": 0.15},
    {"episode_id": 8, "success": 0.0, "spl": 0.0, "softspl": 0.3, "distance_to_goal": 2.5},
]


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(",".join(map(str, r)) for r in [EPISODES[0], *(e.values() for e in EPISODES)]),
        "\n".join(map(json.dumps, EPISODES)),
        EPISODES,
        {str(n): episode for n, episode in enumerate(EPISODES)},
        {name: {str(n): row[name] for n, row in enumerate(EPISODES)} for name in EPISODES[0]},
        {name: [row[name] for row in EPISODES] for name in EPISODES[0]},
        {"columns": [*EPISODES[0]], "index": [0, 1], "data": [[*e.values()] for e in EPISODES]},
        {"schema": {"fields": [{"name": "spl"}]}, "data": EPISODES},
        {"success": 1.0, "spl": 0.1, "episodes": EPISODES},
        {"seeds": [1], "log": [{"metrics": episode} for episode in EPISODES]},
        [{name: str(value) for name, value in episode.items()} for episode in EPISODES],
    ],
    ids=[
        *("csv", "lines", "list", "by episode", "by column", "lists by column", "pandas split"),
        *("pandas table", "beside means", "nested", "as text"),
    ],
)
def test_habitat(read, text):
    runs = read(text)
    assert (summarise(runs).success_rate, summarise(runs).spl) == (0.5, 0.45)
    found = [(run.scenario, run.soft_spl, run.goal_distance_m) for run in runs]
    assert found == [("7", 0.85, 0.15), ("8", 0.3, 2.5)]


def test_habitats_scenes_collisions_and_unreachable_goals(read):
    (run,) = read(
        [EPISODES[0] | {"episode_id": 7.0, "scene_id": "data/a.glb", "collisions": {"count": 3}}]
    )
    assert (run.scenario, run.collisions, run.outcome) == ("a.glb/7", 3, "arrived")
    runs = read("episode_id,spl,distance_to_goal\n1,0.5,0.1\n2,0,inf\n")
    assert (outcomes(runs), runs[1].goal_distance_m) == ("arrived aborted", None)


def test_costnavs_words(read):
    runs = read(
        "outcome\nFAILURE_FOODSPOILED\nSUCCESS_SLA\nSKIPPED\nFAILURE_TIMEOUT\n"
        "failure_physicalassistance\n"
    )
    assert outcomes(runs) == "aborted arrived interrupted timeout aborted"
    summary = summarise(runs)
    assert (summary.success_rate, summary.itemised.assistance_rate) == (0.25, 0.25)
    assert summary.itemised.service == approx((31.93 + 2 * 3.49) / 4)


def test_costnavs_table(read):
    hit, fell = read(
        "global_mission,status,reason,distance,time,mech_power,contact_count,total_impulse,"
        "injury_cost,food_spoiled\n"
        "1,FAILURE_PHYSICALASSISTANCE,impulse_health_depletion,14.5,36,0.05,2,200,31.2,False\n"
        "2,FAILURE_PHYSICALASSISTANCE,orientation,3,9,0.05,0,0,0,False\n"
    )
    assert outcomes([hit, fell]) == "collision aborted"
    assert (hit.path_length_m, hit.duration_s, hit.collisions, hit.impulse_n_s) == (
        14.5,
        36,
        2,
        200,
    )
    assert (hit.energy_wh, hit.energy_source) == (approx(0.5), "mechanical")
    assert (hit.extra["pedestrian_cost"], fell.extra["assisted"]) == (31.2, 1)


def test_barn(read):
    text = (
        "# world ...\n0 1 0 0 20.5000 0.2500\n6 0 1 0 9.0000 0.0000\n\n12 0 0 1 100.0100 0.0000\n"
    )
    runs = read(text)
    assert outcomes(runs) == "arrived collision timeout"
    assert [(run.scenario, run.duration_s, run.collisions) for run in runs[:2]] == [
        ("0", 20.5, 0),
        ("6", 9, 1),
    ]
    with pytest.raises(NavmetricsError, match="line 6: BARN's results have"):
        read(text + "18 1 0")


def test_the_published_barn_results(public_data):
    summary = summarise(load_runs(public_data / "episodes" / "barn_dwa.txt"))
    assert summary.outcomes == {"arrived": 425, "timeout": 47, "collision": 28}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "success,collision,timeout\n1,1,0\n0,1,1\n0,0,1\n0,0,120",
            "arrived collision timeout aborted",
        ),
        ("success,status\nTrue,done\nFalse,timed out\nFalse,done", "arrived timeout aborted"),
        ("success,failure_reason\n1,\n0,Collision\n0,bored", "arrived collision aborted"),
        ("Result\n\nrobot,r1\nn,time_s,result\n1,5,success\n2,6,crash", "arrived collision"),
        (",success\n0,True\n1,False", "arrived aborted"),
    ],
)
def test_other_columns_tell_why_a_run_failed(read, text, expected):
    assert outcomes(read(text)) == expected


def test_a_flag_alone_does_not_tell_of_collisions(read):
    assert all("collisions unknown" in run.warnings[0] for run in read("success\n1\n0"))
    assert summarise(read("success\n1\n0")).collision_rate is None
    assert not any(run.warnings for run in read("success,collided\n1,0\n0,1"))
    assert summarise(read("success,collided\n1,0\n0,1")).collision_rate == 0.5


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("n,status\n1,4", "row 2, column status: '4': .*--column success=status:VALUE"),
        ("n,result\n1,done", "row 2, column result: 'done'"),
        ("n,success\n1,1\n2,", "row 3, column success: it is empty"),
        ("method,success,spl\na,0.8,0.6", "with one run a row"),
        ("method,sr,spl\na,0.8,0.6", "no column outcome.*--column success=COLUMN"),
        ("name,verdict\na,success\nb,failure", "no column outcome; row 1 has: name, verdict"),
        ("result,success\nSUCCEEDED,False", "result: says that the run arrived, and success that"),
        ("success,spl,path_length,geodesic_distance\n1,0.9,40,9", "SPL of 0.225, and the row says"),
        ("success,time_s\n1,-1", "row 2, column time_s: .*must not be negative"),
        ("n,result\n1,T", "row 2, column result: 'T'"),
        ("n;success\n1;WAHR", "--column success=success:VALUE"),
        ({"a": EPISODES, "b": EPISODES}, "line 1: a and b both list runs"),
        ([{"n": 1, "a": EPISODES[0], "b": EPISODES[1]}], "a and b both tell how the run ended"),
        ({"success": [1, 0], "spl": [1]}, "its columns differ in length"),
        ({"columns": ["success"], "data": [[1, 0]]}, "a cell for each of its columns"),
        ('{"success": 1, "duration_s": "1,5"}', "duration_s '1,5'"),
        ('{"spl": 0.5}', "line 1: a run needs an outcome"),
    ],
)
def test_what_is_ambiguous_is_refused(read, text, cause):
    with pytest.raises(NavmetricsError, match=cause):
        read(text)


def test_usual_names_of_measurements(read):
    (run,) = read("result,Time (s),Path length,shortest_path_length\nsuccess,30,10,8")
    assert (run.duration_s, run.spl, run.extra) == (30, 0.8, {"result": "success"})


def test_a_doubtful_measurement_is_pointed_out_and_not_scored(cli, table):
    path = table("success,time,path_length,traj_length\n1,30,8,10")
    summary = cli.json("summary", path)
    assert (summary["duration_s"], summary["speed_m_s"]) == (None, None)
    for hint in ("duration_s=time", "path_length_m=path_length", "path_length_m=traj_length"):
        assert any(note.endswith(f"--column {hint}") for note in summary["warnings"])


def test_a_table_with_an_outcome_keeps_its_other_columns(read):
    (run,) = read("outcome,success,path_length\narrived,no,far")
    assert (run.outcome, run.extra) == ("arrived", {"success": "no", "path_length": "far"})


def test_a_name_of_ours_that_holds_something_else_is_kept_in_extra(read):
    odd, ours = read('success,start,goal,error_code\n1,12.5,desk,NONE\n1,,"[1, 2]",3')
    assert (odd.goal, odd.extra["start"], odd.extra["goal"]) == (None, "12.5", "desk")
    assert (ours.goal, ours.error_code) == ((1, 2), 3)
    with pytest.raises(NavmetricsError, match="column goal"):
        read("outcome,goal\narrived,desk")


def test_collisions_as_a_flag_and_a_dash_for_no_value(read):
    rows = [{"success": 1, "collisions": False, "time_s": 4}]
    rows += [{"success": 0, "collisions": True, "time_s": "-"}]
    for text in (rows, "success,collisions,time_s\n1,False,4\n0,True,-"):
        assert [(run.collisions, run.duration_s) for run in read(text)] == [(0, 4), (1, None)]


def test_totals_below_numbered_rows_are_no_runs(read, caplog):
    runs = read("trial,success,spl\n1,1,0.9\n2,0,0\n\nTotal,1,0.9\nMean:,50%,0.45\n")
    assert (outcomes(runs), summarise(runs).spl) == ("arrived aborted", 0.45)
    assert "row 5: 'Total' is not a run" in caplog.text
    assert outcomes(read("filter,success\nnone,1\nmedian,0")) == "arrived aborted"
    assert "row 3: 'median' is read as a run" in caplog.text
    assert outcomes(read("label,outcome\n1,arrived\nmax,timeout")) == "arrived timeout"


def test_a_key_inside_an_object_is_mapped(read):
    row = {"n": 1, "a": {"success": 0}, "b": {"success": 1}, "took": {"ms": 1500}}
    (run,) = read([row], "success=b.success", "duration_s=took.ms*0.001")
    assert (run.outcome, run.duration_s) == ("arrived", 1.5)


def test_a_runs_own_list_of_legs_is_not_a_table(read):
    assert outcomes(read({"success": 0, "legs": [{"success": 1}, {"success": 0}]})) == "aborted"


CODES = "code,Took (ms),driven,best,goal\n4,1500,10,8,chair\n6,900,1,8,bed\n5,700,1,8,bed\n"
MAPPED = (
    *("success=code:4", "timed_out=code:6", "duration_s=Took (ms)*0.001"),
    *("path_length_m=driven", "optimal_length_m=best", "goal="),
)


def test_columns_are_mapped(read):
    runs = read(CODES, *MAPPED)
    assert outcomes(runs) == "arrived timeout aborted"
    assert (runs[0].duration_s, runs[0].spl) == (1.5, 0.8)
    assert runs[0].extra == {"code": "4", "goal": "chair"}
    rows = [{"outcome": "x", "s": 3, "t": 1773484200000}, {"outcome": "y", "s": 9}, {"s": 4}]
    runs = read(rows, "success=s:3", "success=s:9", "started_at=t")
    assert (outcomes(runs), runs[0].started_at.year) == ("arrived arrived aborted", 2026)


def test_every_command_that_reads_runs_maps_columns(cli, table, rules, tmp_path):
    path, flags = table(CODES), [f"--column={entry}" for entry in MAPPED]
    assert cli.json("summary", path, *flags)["spl"] == approx(0.8 / 3)
    cli("export", path, "-o", export := tmp_path / "a.csv", *flags)
    spl = cli.json("compare", path, export, *flags)["measures"]["spl"]
    assert (spl["a"], spl["b"]) == approx((0.8 / 3, 0.8 / 3))
    assert "runs: 3" in cli("report", path, "-o", tmp_path / "a.html", *flags)
    cli("sla", path, "--rules", rules("min_runs: 3\nrobot: {success: 0.9}"), *flags, code=1)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("duration_s", "takes FIELD=COLUMN"),
        ("duration_s=took*1,5", "takes FIELD=COLUMN"),
        ("duraton=took", "the nearest is duration_s"),
        ("duration_s=tok", "no column tok; the nearest is took"),
        ("duration_s=took:4", "only success, collided, timed_out take a value"),
        ("label=took*2", "only a number takes a factor"),
    ],
)
def test_a_wrong_mapping_is_named(read, entry, cause):
    with pytest.raises(NavmetricsError, match=cause):
        read("success,took\n1,5", entry)


def test_a_mapping_that_fits_nothing_is_not_passed_over_in_silence(read, caplog):
    assert outcomes(read("outcome\narrived", "success=reached")) == "arrived"
    assert outcomes(read("state\ndone", "success=state:dne")) == "aborted"
    assert "no column reached, so its outcome is used" in caplog.text
    assert "no row has 'dne' under state" in caplog.text
