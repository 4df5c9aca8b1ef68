import csv
import re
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
        "collision_rate": "no change",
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


@pytest.mark.parametrize(("a", "b"), [("base5", "pr5"), ("time_base", "pr_lost")])
def test_the_gates_that_were_green_by_accident(cli, public_data, a, b):
    a, b = (public_data / "cases" / f"{name}.csv" for name in (a, b))
    (gate,) = cli.json("compare", a, b, "--fail-if", "worse", code=1)["gates"]
    assert gate["result"] == "undecided"
    assert cli.json("compare", a, a, "--fail-if", "worse")["gates"][0]["result"] == "passed"


def test_an_undecided_gate_stops_the_job_unless_it_is_allowed(cli, tmp_path):
    for end in ("arrived", "aborted"):
        write_runs([make_run(end, scenario=f"s{i}") for i in range(5)], tmp_path / f"{end}.csv")
    xml = tmp_path / "gates.xml"
    command = ["compare", tmp_path / "arrived.csv", tmp_path / "aborted.csv", "--junit", xml]
    command += ["--fail-if", "worse"]
    assert "UNDECIDED  fail if worse" in cli(*command, code=1)
    assert ElementTree.parse(xml).find(".//failure").get("type") == "undecided"
    assert cli.json(*command, code=1)["gates"][0]["failed"] is True
    (gate,) = cli.json(*command, "--allow-undecided")["gates"]
    assert (gate["result"], gate["failed"]) == ("undecided", False)
    suite = ElementTree.parse(xml).find("testsuite")
    assert (suite.get("failures"), suite.get("skipped")) == ("0", "1")
    cli(*command, "--fail-if", "success<50%", "--allow-undecided", code=1)


@pytest.fixture
def planners(tmp_path):
    """Three files, and one that holds them all. `mppi` is a fifth faster, `rpp` a fifth slower."""
    every = []
    for name, time_s in (("dwb", 30.0), ("mppi", 24.0), ("rpp", 36.0)):
        runs = [
            make_run(scenario=f"s{i}", duration_s=time_s + i - 5, extra={"Planner": name})
            for i in range(11)
        ]
        write_runs(runs, tmp_path / f"{name}.csv")
        every += runs
    write_runs(every, tmp_path / "all.csv")
    return [tmp_path / f"{name}.csv" for name in ("dwb", "mppi", "rpp")]


def test_any_number_of_sources_or_groups_are_set_against_the_first(cli, planners):
    for command in (planners, [planners[0].with_name("all.csv"), "--by", "planner"]):
        found = cli.json("compare", *command, "--fail-if", "worse", code=1)
        times = [own["duration_s"] for own in found["configurations"].values()]
        assert times == [30, 24, 36]
        changes = [own["measures"]["duration_s"] for own in found["comparisons"].values()]
        assert [change["difference"] for change in changes] == pytest.approx([-6, 6])
        assert [change["verdict"] for change in changes] == ["better", "worse"]
        gates = [(gate["configuration"][:3], gate["result"]) for gate in found["gates"]]
        assert (gates, found["warnings"]) == ([("mpp", "passed"), ("rpp", "failed")], [])
    assert cli.json("compare", *planners, "--baseline", "rpp.csv", "--fail-if", "worse")["gates"]
    assert "is none of: dwb.csv" in cli.error("compare", *planners, "--baseline", "teb")


def test_they_come_in_one_table_in_every_form(cli, planners, tmp_path):
    for form in ([], ["--markdown"], ["--latex"]):
        lines = cli("compare", *planners, *form).splitlines()
        (row,) = (line for line in lines if "Time to arrive" in line)
        assert re.search(r"30\.0 \(.+ to .+\).+24\.0 \(.+\) better.+36\.0 \(.+\) worse", row)
    rows = list(csv.DictReader(cli("compare", *planners, "--csv").splitlines()))
    assert [row["duration_s_mark"] for row in rows] == ["", "better", "worse"]
    cli("compare", *planners, "-o", tmp_path / "a.svg", "-o", tmp_path / "a.pdf")
    assert "mppi.csv" in (tmp_path / "a.svg").read_text()
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")
    assert "is an input" in cli.error("compare", *planners, "-o", planners[2])


def test_markdown_leads_with_the_gates_and_keeps_names_as_text(cli, files):
    text = cli("compare", *files, "--fail-if", "worse", "--markdown", code=1)
    assert text.startswith("**Gates**\n\n- FAILED (fail if worse): worse: spl, time")
    assert re.search(r"\| SPL +\| +1\.000 \| +0\.800 \| +-0\.200 \|.+\| worse +\|", text)
    assert "\x1b" not in text and not re.search(r"(?<!\\)<", text)


def test_asking_how_many_runs_it_takes(cli, planners):
    (plan,) = cli.json("compare", planners[0], "--runs-for", "time=10%")["plans"]
    # A variance of 11 against 3 s: 2 · 11 · 2.8² / 3², and two for Student's t.
    assert (plan["difference"], plan["runs"]) == (3, 22)
    assert "widest spread" in cli("compare", "--runs-for", "spl=0.1")
    assert "at most one source" in cli.error("compare", *planners, "--runs-for", "spl=0.1")


def test_a_group_that_is_missing_or_worse_keeps_a_gate_from_passing(cli, tmp_path):
    def sites(name, **times_s):
        runs = [
            make_run("arrived" if time_s else "interrupted", tags={"site": site}, duration_s=time_s)
            for site, time_s in times_s.items()
            for _ in range(12)
        ]
        write_runs(runs, tmp_path / f"{name}.csv")
        return tmp_path / f"{name}.csv"

    a, flags = sites("a", n=30.0, s=30.0), ("--by", "site", "--fail-if", "worse")
    for b, reason in (
        (sites("lost", n=30.0), "1 of A's 2 groups are missing from B (s)"),
        (sites("uneven", n=20.0, s=40.0), "time is worse in s"),
    ):
        (gate,) = cli.json("compare", a, b, *flags, code=1)["gates"]
        assert (gate["result"], gate["reason"]) == ("undecided", reason)
    assert "s has no scored runs" in cli.error("compare", sites("c", n=9.0, m=9.0, s=None), *flags)


def test_many_configurations_get_a_row_each(cli, tmp_path):
    runs = [make_run(label=f"gain{i}", duration_s=20.0 + i) for i in range(12) for _ in range(6)]
    write_runs(runs, path := tmp_path / "sweep.csv")
    lines = cli("compare", path, "--by", "label").splitlines()
    rows = [line for line in lines if line.startswith("gain")]
    assert len(rows) == 12 and max(map(len, rows)) <= 110 and "31.0 worse" in rows[-1]
