"""The metrics, the alert rules and the dashboard, against Prometheus itself."""

import json
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlencode

import pytest

from navmetrics_ros.config import shipped
from support.fleet import eventually, fill, get, history, running, serving
from support.needs import need
from support.postgres import free_port

ODD = 'a "quoted"\\\nname'


@pytest.fixture
def folder(tmp_path):
    need(shutil.which("prometheus") and shutil.which("promtool"), "needs Prometheus")
    return shutil.copytree(shipped("prometheus"), tmp_path / "prometheus")


def promtool(*args, **options):
    result = subprocess.run(["promtool", *args], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_alert_rules(folder):
    cases = Path(shutil.copy(Path(__file__).with_name("alerts_test.yml"), folder))
    promtool("check", "config", folder / "prometheus.yml")
    promtool("test", "rules", cases)
    for alert in re.findall(r"alert: (\w+)", (folder / "alerts.yml").read_text()):
        assert alert in cases.read_text()


def test_prometheus_scrapes_it_and_every_dashboard_query_has_data(cli, db, url, folder):
    runs = history("A" * 40, "good") + history("AAAC" * 5, ODD) + history("", "new")
    cli("sync", fill(db, runs, alive={"new": 0}), url, "--once")
    address, config = f"127.0.0.1:{free_port()}", folder / "prometheus.yml"

    def ask(expression):
        try:
            reply = get(f"http://{address}/api/v1/query?{urlencode({'query': expression})}")
        except OSError:  # not up yet
            return []
        return json.loads(reply)["data"]["result"]

    with serving(url, "--rules", shipped("sla", "example.yaml")) as site:
        text, instance = get(site + "metrics"), site.split("/")[2]
        promtool("check", "metrics", input=text)
        assert not any(run.id in text for run in runs) and "NaN" not in text
        quick = config.read_text().replace("127.0.0.1:8642", instance).replace("15s", "1s")
        quick = quick.replace("127.0.0.1:9093", f"127.0.0.1:{free_port()}")
        config.write_text(quick + "global: {evaluation_interval: 1s}\n")
        flags = (f"--config.file={config}", f"--web.listen-address={address}")
        with running("prometheus", *flags, f"--storage.tsdb.path={folder}/data"):
            eventually(lambda: ask("rate(navmetrics_robot_runs_total[1m])"))
            success = {
                r["metric"]["robot"]: r["value"][1] for r in ask("navmetrics_robot_success_ratio")
            }
            assert success == {"good": "1", ODD: "0.75"}
            firing = eventually(lambda: ask('ALERTS{alertname="RobotSlaBreached"}'))
            assert {alert["metric"]["robot"] for alert in firing} == {ODD}

            dashboard = json.loads(shipped("grafana", "fleet.json").read_text())
            queries = [t["expr"] for panel in dashboard["panels"] for t in panel["targets"]]
            for variable in dashboard["templating"]["list"][1:]:
                series, label = re.fullmatch(
                    r"label_values\((.*), (\w+)\)", variable["query"]
                ).groups()
                queries.append(f"count by ({label}) ({series})")
            queries += set(re.findall(r"\bnavmetrics_\w+", (folder / "alerts.yml").read_text()))
            assert len(queries) > 30
            for query in queries:
                assert ask(query.replace("$instance", instance).replace("$robot", ".*")), query
