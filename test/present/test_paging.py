"""From a run in a store to a webhook, through Prometheus and Alertmanager as they are shipped."""

import html
import json
import re
import shutil
import subprocess
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

from navmetrics_ros.config import shipped
from support.fleet import eventually, fill, get, history, running, serving
from support.needs import need
from support.postgres import free_port

ODD = "Hall 2/Süd & 東+#7?"
RULES = """
window: 4 runs
min_runs: 4
silent_after: never
robot: {success_rate: 0.9}
fleet: {window: 1h, success_rate: 0.9}
"""


@contextmanager
def webhook(pages):
    """Its address. It adds what it is sent to `pages`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            pages.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def answer(address, path):
    try:
        return get(f"http://{address}{path}")
    except OSError:  # not up yet
        return ""


@contextmanager
def paging(folder, monitor, hook):
    """Runs both servers on the shipped files, with other ports and times. Gives Alertmanager's."""
    program = shutil.which("prometheus-alertmanager") or shutil.which("alertmanager")
    need(program and shutil.which("prometheus"), "needs Prometheus and Alertmanager")
    manager, prometheus = (f"127.0.0.1:{free_port()}" for _ in range(2))
    changes = {
        r"127.0.0.1:8642": monitor,
        r"127.0.0.1:9093": manager,
        r"127.0.0.1:5001": hook,
        r"(scrape_interval|group_wait|group_interval): \w+": r"\1: 1s",
        r"for: 2m": "for: 2s",
        r"rule_files:": "global: {evaluation_interval: 500ms}\nrule_files:",
    }
    for file in shutil.copytree(shipped("prometheus"), folder).iterdir():
        text = file.read_text()
        for old, new in changes.items():
            text = re.sub(old, new, text)
        file.write_text(text)
    quiet = {"cwd": folder, "stdout": subprocess.DEVNULL}
    alone = ("--config.file=alertmanager.yml", "--storage.path=pages", "--cluster.listen-address=")
    scraping = ("--config.file=prometheus.yml", "--storage.tsdb.path=samples")
    with (
        running(program, *alone, f"--web.listen-address={manager}", **quiet),
        running("prometheus", *scraping, f"--web.listen-address={prometheus}", **quiet),
    ):
        eventually(lambda: answer(manager, "/api/v2/status"))
        eventually(lambda: manager in answer(prometheus, "/api/v1/alertmanagers"))
        yield manager


def test_a_breach_pages_with_a_link_and_resolves_only_by_recovery(db, rules, tmp_path):
    pages, robots = [], [ODD, *(f"amr{number}" for number in range(30))]

    def paged(name, status="firing"):
        """By robot, from the page that lists the most."""
        found = (
            {a["labels"].get("robot"): a for a in page["alerts"] if a["status"] == status}
            for page in list(pages)
            if page["groupLabels"]["alertname"] == name
        )
        return max(found, key=len, default={})

    with webhook(pages) as hook, ExitStack() as monitor:
        site = monitor.enter_context(serving(fill(db), "--rules", rules(RULES)))
        with paging(tmp_path / "config", site.split("/")[2], hook) as manager:
            fill(db, [run for robot in robots for run in history("XXXX", robot, age_s=600)])
            eventually(lambda: paged("RobotSlaBreached").keys() == set(robots))
            alert = paged("RobotSlaBreached")[ODD]
            assert alert["labels"]["objective"] == "success_rate"
            assert alert["annotations"]["summary"] == f"{ODD} breaks its success_rate objective"
            page = html.unescape(get(alert["annotations"]["link"]))
            assert ODD in re.search(r"<h1.*?</h1>", page, re.S)[0] and "amr1" not in page
            fleet = eventually(lambda: paged("FleetSlaBreached"))[None]
            assert fleet["annotations"]["link"] == site

            fill(db, history("AAAA", ODD))
            assert eventually(lambda: paged("RobotSlaBreached", "resolved")).keys() == {ODD}

            monitor.close()
            eventually(lambda: paged("NavmetricsDown"))
            held = "/api/v2/alerts?active=false&inhibited=true"
            eventually(lambda: len(json.loads(answer(manager, held))) == len(robots))
    resolved = [a for page in pages for a in page["alerts"] if a["status"] == "resolved"]
    assert {a["labels"].get("robot") for a in resolved} - {None} == {ODD}
    assert len(pages) < len(robots) / 2
