"""A command that lacks a library says how to get it."""

import sys

import pytest

PIP = "/usr/bin/python3 -m pip install"


@pytest.mark.parametrize(
    ("prefix", "command"),
    [("/usr", f"PIP_BREAK_SYSTEM_PACKAGES=1 {PIP} --user"), ("/home/robot/venv", PIP)],
    ids=["system", "virtual environment"],
)
def test_without_the_bag_libraries(cli, monkeypatch, tmp_path, prefix, command):
    for name in ("doctor", "bag"):  # so that they are imported again
        monkeypatch.delitem(sys.modules, f"navmetrics_ros.bags.{name}", raising=False)
    monkeypatch.setitem(sys.modules, "zstandard", None)
    for name, value in (("executable", "/usr/bin/python3"), ("base_prefix", "/usr")):
        monkeypatch.setattr(sys, name, value)
    monkeypatch.setattr(sys, "prefix", prefix)
    said = cli.error("doctor", tmp_path / "a.mcap")
    assert said.endswith(f"zstandard, which is not installed; run: {command} rosbags zstandard lz4")
