"""The statement of a period."""

import base64
import hashlib
import re
from pathlib import Path

import pytest

from navmetrics_ros.core.metrics import METRICS
from navmetrics_ros.present.period_words import result_text
from navmetrics_ros.version import VERSION
from support.october import at, hourly, store_of
from support.runs import RUNNING_PRICES

RULES = """
customer: <b>Müller & Söhne</b>
timezone: Europe/Berlin
monthly_fee: 2000 EUR
min_runs: 4
fleet:
  success_rate: {min: 90%, credits: 10%}
  availability: 50%
  cost_per_run: 0.0001
robot: {utilisation: 0%, p95: 60}
"""
NORTH = {"site": "north"}


@pytest.fixture
def statement(cli, db, rules, tmp_path):
    runs = hourly("AAAAAAXX", "n1", day=2, tags=NORTH, settings=RUNNING_PRICES)
    runs += hourly("XX", "n1", day=20, tags=NORTH) + hourly("AAAA", "<i>n2", day=3, tags=NORTH)
    runs += hourly("XXXX", "rival", tags={"site": "south"})
    store_of(db, runs, n1=[(-5, 10), (12, 40)], rival=[(-5, 9)])
    cli("exclude", db, "--since", at(20), "--until", at(21), "--reason", "<script>flood</script>")
    cli("exclude", db, runs[0].id, "--reason", "a test drive")

    def write(*args, code=1):
        page = tmp_path / "statement.html"
        cli("sla", db, "--rules", rules(RULES), "--period", "2026-10", "-o", page, *args, code=code)
        return page

    return write


def test_it_says_all_that_a_customer_needs(statement, rules):
    html = statement("--where", "site=north").read_text()
    text = " ".join(re.sub(r"<style>.*</style>|<[^>]*>", " ", html, flags=re.S).split())
    for said in (
        "October 2026",
        "2026-10-01 00:00 to 2026-11-01 00:00",
        "Europe/Berlin",
        "site=north",
        "SLA breached",
        "Success rate the fleet ≥ 90% 81.8% breached",
        "200.00 EUR, 10% of 2,000.00 EUR",
        "2026-10-10 02:00 2026-10-12 02:00 n1 down 48.0 h",
        "n1 rescue: gave up 2 runs",
        "2 runs (2 rescues); 48.0 h of robots",
        "Success rate 69.2%, not 81.8%",
        "a test drive 1 run Success rate 83.3%, not 81.8%",
        "n2 721.0 h no heartbeats are recorded",
        f"navmetrics_ros {VERSION}",
        hashlib.sha256(rules(RULES).read_bytes()).hexdigest(),
    ):
        assert said in text
    assert "rival" not in html
    assert not re.search("<script|<b>M|<i>", html) and "&lt;script&gt;flood" in html
    chart = base64.b64decode(re.search(r'base64,([^"]*)', html)[1]).decode()
    assert all(title in chart for title in ("Runs", "Success rate", "Availability", "01 Oct"))


def test_the_same_data_gives_the_same_statement(statement):
    assert statement().read_bytes() == statement("--json").read_bytes()


def test_costs_stay_out_unless_asked_for(cli, statement):
    html = statement("--set", "cost.hardware=4321").read_text()
    assert not re.search("cost|4321", re.sub(r'base64,[^"]*', "", html), re.I)
    assert "--costs" in cli.err
    assert "Cost per run" in statement("--costs").read_text()


def test_each_group_has_a_section(statement):
    assert re.findall(r'class="group">(\w+)', statement("--by", "site").read_text()) == [
        "north",
        "south",
    ]


def test_a_period_with_nothing_in_it(cli, db, rules, tmp_path):
    page, args = tmp_path / "s.html", ("--rules", rules(RULES), "--period", "2026-08")
    for by in ((), ("--by", "robot")):
        cli("sla", store_of(db, hourly("A")), *args, *by, "-o", page)
        assert "SLA not judged" in page.read_text()


@pytest.mark.parametrize(
    ("value", "text"), [(0.9496, "94.96%"), (0.95, "95.0%"), (0.953, "95.3%"), (0.99999, "99.999%")]
)
def test_a_miss_never_reads_as_its_target(value, text):
    assert result_text(METRICS["success_rate"], value, [0.95]) == text


def test_the_version_is_the_packages():
    root = Path(__file__).parents[2]
    assert f"<version>{VERSION}</version>" in (root / "package.xml").read_text()
    assert f'version="{VERSION}"' in (root / "setup.py").read_text()
