"""The manual's links lead somewhere, and its commands have the flags that it gives them."""

import argparse
import importlib
import re
from functools import cache
from pathlib import Path

import pytest

from navmetrics_ros.cli.main import COMMANDS

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@cache
def usage(command):
    """None where the command needs a package that is not installed."""
    parser = argparse.ArgumentParser()
    try:
        importlib.import_module(f"navmetrics_ros.cli.{command}").add_arguments(parser)
    except ModuleNotFoundError:
        return None
    return parser.format_help()


@each_page
def test_links(page):
    broken = []
    for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)" ]+)', prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken


@each_page
def test_flags(page):
    lines = re.findall(r"navmetrics (\w+) ([^`#|\n]*)", page.read_text(encoding="utf-8"))
    unknown = [
        f"{command} {flag}"
        for command, rest in lines
        if command in COMMANDS and usage(command)
        for flag in re.findall(r"(?<![\w-])--?[a-z][\w-]*", rest.partition("--ros-args")[0])
        if not re.search(rf"(?<![\w-]){flag}(?![\w-])", usage(command))
    ]
    assert not unknown


def test_the_readme_links_every_page():
    assert not [page.name for page in PAGES[1:] if f"(docs/{page.name}" not in prose(PAGES[0])]
