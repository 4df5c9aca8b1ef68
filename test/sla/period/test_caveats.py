"""A period whose source lacks runs, or holds them in an older form."""

import pytest

from navmetrics_ros.store.sqlite import Store
from navmetrics_ros.store.sqlite.writer import Relayed
from support.fleet import by_robot
from support.october import at, hourly, store_of

RULES = "min_runs: 1\nrobot: {success_rate: 50%}\n"
AGAIN = ("--set", "run.deadline_s=100")


@pytest.fixture
def judge(cli, rules):
    def judged(source, *args, period="2026-10"):
        return cli.json("sla", source, "--rules", rules(RULES), "--period", period, *args)

    return judged


def test_a_pruned_month_says_so(cli, judge, db, central):
    store_of(db, hourly("XXX", day=2) + hourly("A", day=20) + hourly("A", day=35))
    source = central()
    cli("prune", source, "--runs-before", "2026-10-10", *["--standalone"] * (source == db))
    for args in ((), AGAIN):
        (note,) = judge(source, *args)["notes"]
        assert "pruned, and holds none from before 2026-10-20" in note
    assert judge(source, period="2026-11")["notes"] == []


def test_runs_that_a_wrong_clock_put_in_another_month(judge, db, central):
    (wrong,) = hourly("X", day=-300)
    with Store(store_of(db, hourly("A"))) as store:
        store.save([wrong], relayed={wrong.id: Relayed(at(5).timestamp(), None)})
    source = central()
    (note,) = judge(source)["notes"]
    assert "a wrong clock dated 1 of the runs of r1" in note
    assert judge(source, period="2026-09")["notes"] == []


def test_an_unreadable_run_is_counted(judge, db):
    with Store(store_of(db, hourly("AA"))) as store:
        store.query("UPDATE runs SET record = '{' WHERE n = 1")
    for args in ((), AGAIN):
        assert "1 of the stored runs cannot be read" in judge(db, *args)["notes"][0]


def test_a_store_of_format_1_is_judged_as_it_is(cli, db, first_release, rules):
    first_release.fill(db)
    before, summary = db.read_bytes(), cli.json("summary", db)
    args = ("--rules", rules("fleet: {success_rate: 1%}"), "--period", "2026-01-01..")
    figures = cli.json("sla", db, *args)["fleet"]["figures"]
    assert (figures["runs"], figures["spl"]) == (summary["scored"], pytest.approx(summary["spl"]))
    assert figures["availability"] is None and db.read_bytes() == before


def test_a_reader_gets_every_block_and_any_name(cli, judge, db, url, add_roles, monkeypatch):
    from navmetrics_ros.store.postgres import term_rows

    monkeypatch.setattr(term_rows, "_ROWS_A_BLOCK", 3)
    odd = "Süd 50%? '東'"
    cli("sync", store_of(db, hourly("AXA") + hourly("AAA", odd)), url, "--once")
    role = add_roles()
    rates = {n: r["figures"]["success_rate"] for n, r in by_robot(judge(role("viewer"))).items()}
    assert rates == pytest.approx({"r1": 2 / 3, odd: 1})
    assert list(by_robot(judge(role("viewer"), "--where", f"robot={odd}"))) == [odd]
    assert list(by_robot(judge(role("r1")))) == ["r1"]
    assert judge(role("viewer"), "--where", "day=2026-10-01")["fleet"]["figures"]["runs"] == 6


def test_a_file_that_was_cut_short(cli, judge, db, tmp_path):
    path = tmp_path / "runs.jsonl"
    cli("export", store_of(db, hourly("AAAX")), "-o", path)
    path.write_bytes(path.read_bytes()[:-40])
    assert "1 of the stored runs cannot be read" in judge(path)["notes"][0]


def test_met_says_how_many_robots_were_not_judged(cli, db, rules):
    store_of(db, hourly("A" * 10) + hourly("X" * 9, "r2"))
    text = cli("sla", db, "--rules", rules("robot: {success_rate: 95%}"), "--period", "2026-10")
    assert "met, with too little data for 1 of 2 robots" in text
    assert "100.0% at worst of those judged" in text
