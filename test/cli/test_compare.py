from xml.etree import ElementTree

import pytest

from navmetrics_ros.cli.sides import source_names
from navmetrics_ros.exchange.files import write_runs
from support.runs import make_run

SIM = [787, 857, 710, 567, 27, 170]
REAL = [907, 853, 920, 760, 133, 293]


@pytest.fixture
def files(tmp_path):
    """Before and after, where every path got a quarter longer and every run a fifth slower."""
    for name, path_m, time_s in (("before", 10.0, 30.0), ("after", 12.5, 36.0)):
        runs = [
            make_run(
                id=str(i),
                label=name,
                scenario=f"s{i}\x1b<",
                path_length_m=path_m,
                duration_s=time_s,
            )
            for i in range(12)
        ]
        write_runs(runs, tmp_path / f"{name}.jsonl")
    return tmp_path / "before.jsonl", tmp_path / "after.jsonl"


def test_text_says_how_it_compared_and_what_it_found(cli, files):
    out = cli("compare", *files)
    assert "Paired by scenario (12 on both sides)" in out
    (spl,) = (line for line in out.splitlines() if line.startswith("SPL"))
    assert spl.split()[1:4] == ["1.000", "0.800", "-0.200"]
    assert spl.endswith("worse")
    assert "\x1b" not in out
    assert "Unpaired" in cli("compare", *files, "--unpaired")


def test_spreadsheets_of_outcomes_and_labels_give_the_published_srcc(cli, tmp_path):
    for name, arrivals in (("sim", SIM), ("real", REAL)):
        rows = [
            f"m{i},{'Arrive' if run < count else 'Time-out'}"
            for i, count in enumerate(arrivals)
            for run in range(1000)
        ]
        (tmp_path / f"{name}.csv").write_text("\n".join(["label,outcome", *rows]))
    found = cli.json("compare", tmp_path / "sim.csv", tmp_path / "real.csv")
    assert found["srcc"]["success_rate"]["value"] == pytest.approx(0.975434, abs=1e-6)
    assert found["mmrv"]["success_rate"] == pytest.approx(0.031333, abs=1e-6)
    assert found["srcc"]["spl"] is None
    assert found["paired"] is False
    known = {key: m["verdict"] for key, m in found["measures"].items() if m["a"] is not None}
    assert known == {
        "success_rate": "better",
        "sla_compliance": "better",
        "collision_rate": "too few runs to tell",
    }


def test_two_labels_of_one_source(cli, tmp_path):
    runs = [make_run(end, label=end) for end in ("arrived", "aborted") for _ in range(8)]
    write_runs(runs, path := tmp_path / "runs.jsonl")
    found = cli.json("compare", path, "--label-a", "aborted", "--label-b", "arrived")
    assert found["measures"]["success_rate"]["verdict"] == "better"
    assert "second source" in cli.error("compare", path)
    assert "(x) has no scored runs" in cli.error("compare", path, path, "--label-b", "x")


def test_one_run_a_side_has_no_interval(cli, tmp_path):
    write_runs([make_run()], a := tmp_path / "a.jsonl")
    write_runs([make_run("aborted")], b := tmp_path / "b.jsonl")
    spl = cli.json("compare", a, b)["measures"]["spl"]
    assert (spl["difference"], spl["low"], spl["verdict"]) == (-1, None, "too few runs to tell")


@pytest.mark.parametrize(
    ("rule", "code"),
    [
        ("worse", 1),
        ("SPL:worse", 1),
        ("success:worse", 0),
        ("spl<0.8", 0),
        ("spl <= 80%", 1),
        ("spl.change<-0.1", 1),
        ("time.change>5", 1),
        ("time.change>25%", 0),
        ("time.change>15%", 1),
        ("srcc<0.8", 1),  # unknown
    ],
)
def test_gates_set_the_exit_code(cli, files, rule, code):
    (gate,) = cli.json("compare", *files, "--fail-if", rule, code=code)["gates"]
    assert gate["failed"] == bool(code)


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("bad", "examples"),
        ("grace:worse", "there are: spl"),
        ("success<90", "add %"),
        ("spl<-0.05", "spl.change"),
        ("time>10%", "time.change"),
        ("srcc.time<0.5", "spl and success only"),
    ],
)
def test_a_gate_that_cannot_mean_what_it_says_is_refused(cli, files, rule, words):
    assert words in cli.error("compare", *files, "--fail-if", rule)


def test_junit_has_a_case_for_each_gate(cli, files, tmp_path):
    rules = ["--fail-if", "spl:worse", "--fail-if", "success<90%"]
    cli("compare", *files, *rules, "--junit", xml := tmp_path / "out" / "gates.xml", code=1)
    suite = ElementTree.parse(xml).find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert [case.find("failure") is not None for case in suite.iter("testcase")] == [True, False]
    assert "is an input" in cli.error("compare", *files, *rules, "--junit", files[0])


def test_names_hold_no_part_of_a_url():
    urls = ["postgresql://me:se/cret@db/runs", "postgres://db/runs?password=secret"]
    assert source_names(urls) == ["PostgreSQL", "PostgreSQL"]
