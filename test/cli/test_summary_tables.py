"""`summary` in groups, and in the forms for a pull request and a paper."""

import csv
import io
from datetime import timedelta

import pytest

from support.fleet import fill
from support.runs import EPOCH, make_run


@pytest.fixture
def store(tmp_path):
    """For 28 days, an arrival in the north and a failure in the south."""
    runs = [
        make_run(ending, started_at=EPOCH + timedelta(days=day), label=site, tags={"site": site})
        for day in range(28)
        for site, ending in (("north", "arrived"), ("south", "aborted"))
    ]
    return fill(tmp_path / "runs.db", runs)


def test_a_line_for_each_day_and_the_notes_once(cli, store):
    table, notes = cli("summary", store, "--by=day").split("\n\n")
    head, *rows = table.splitlines()
    assert head.split()[:4] == ["day", "Scored", "SPL", "Success"]
    assert [row.split()[:3] for row in rows[:29]] == [
        *([f"2026-03-{day:02d}", "2", "0.500"] for day in range(1, 29)),
        ["(all)", "56", "0.500"],
    ]
    assert "50.0% (9.5% to 90.5%)" in rows[0]
    assert max(map(len, table.splitlines())) <= 110
    assert notes.count("hardware price") == 1


@pytest.mark.parametrize("by", [[], ["--by=site"]])
def test_files_hold_what_is_printed(cli, store, tmp_path, by):
    forms = {"--markdown": "t.md", "--latex": "t.tex", "--csv": "t.CSV"}
    files = [tmp_path / "paper" / name for name in (*forms.values(), "f.svg")]
    text = cli("summary", store, *by, *(f"--output={file}" for file in files))
    assert cli.err.splitlines() == [f"Wrote {file}" for file in files]
    assert text == cli("summary", store, *by)
    for option, file in zip(forms, files, strict=False):
        assert cli("summary", store, *by, option).encode() == file.read_bytes()
        assert "hardware price" in cli.out + cli.err
    assert ">Success rate<" in files[-1].read_text(encoding="utf-8")


def test_metrics_are_picked_and_ordered(cli, store):
    text = cli("summary", store, "--by=site", "--csv", "--metrics=time,success_rate")
    head, north, south = csv.reader(io.StringIO(text))
    assert (head[3], head[7]) == ("duration_s", "success_rate")
    assert (north[3], north[7], south[3], south[7]) == ("30.0", "1.0", "", "0.0")
    lines = cli("summary", store, "--metrics=time", "--metrics=spl").splitlines()
    assert [line.split()[0] for line in lines[1:4]] == ["Scored", "Time", "SPL"]


@pytest.mark.parametrize("form", [[], ["--by=site"], ["--markdown"], ["--latex"]])
def test_normalised_scores_are_a_second_table(cli, store, form):
    assert "Normalised" in cli("summary", store, "--baseline=south", "--reference=north", *form)


def test_json_tells_groups_apart_whatever_their_values(cli, tmp_path):
    runs = [make_run(label="a, b", robot="c"), make_run("aborted", label="a", robot="b, c")]
    store = fill(tmp_path / "runs.db", runs)
    assert list(cli.json("summary", store, "--by=label")["groups"]) == ["a", "a, b"]
    found = cli.json("summary", store, "--by=label,robot")
    assert found["by"] == ["label", "robot"]
    assert [(key, found["groups"][name]["spl"]) for name, key in found["group_keys"].items()] == [
        ({"label": "a", "robot": "b, c"}, 0),
        ({"label": "a, b", "robot": "c"}, 1),
    ]


def test_no_runs(cli, tmp_path):
    store, table = fill(tmp_path / "runs.db", []), tmp_path / "t.md"
    assert cli("summary", store, "--by=day").split() == ["day", "Scored", "(all)", "0"]
    assert len(cli("summary", store, "--by=day", "--csv").splitlines()) == 1
    assert "no scored runs" in cli.error("summary", store, "-o", table, "-o", tmp_path / "f.svg")
    assert not table.exists()


def test_refusals(cli, tmp_path):
    (source := tmp_path / "runs.csv").write_text("outcome\narrived\n")
    (tmp_path / "folder.md").mkdir()
    for said, *options in [
        ("is an input", "-o", source),
        ("must end in one of .md, .tex", "-o", "t.xlsx"),
        ("is a folder", "-o", tmp_path / "folder.md"),
        ("cannot write", "-o", source / "t.md"),
        ("'sped' is none of spl, success", "--metrics=spl,sped"),
        ("not allowed with", "--json", "--latex"),
        ("no normalised scores", "--csv", "--baseline=a", "--reference=b"),
    ]:
        assert said in cli.error("summary", source, *options)
    assert source.read_text() == "outcome\narrived\n"
