"""Writes docs/settings.md from the schema."""

from itertools import groupby

from navmetrics_ros.core.settings import SPECS

INTRODUCTION = """\
# Settings

The same keys serve ROS parameters, YAML files (`--config`, `params_file:=`) and `--set KEY=VALUE`.
Later ones win: the defaults, a [robot profile](robots.md#profiles), the file, then single values.
An unknown key or a value out of range stops the program with one line. The node reads its
parameters once, at the start.

A file holds nested or dotted keys, or is a ROS params file with a `navmetrics` or `/**` section.
It can be up to 1 MB. In `--set`, a list is comma-separated.

Settings marked ✓ are kept with each run, and `--set` can [score stored runs again](costs.md) under
other values of them.

`tags.NAME` puts a tag on every run that is measured: `--set tags.site=depot`, or `tags: {site:
depot}` in a file. There can be 32. A name has up to 64 letters, digits, `_` or `-`, and is read in
lower case. A value is one line of up to 200 characters; an empty one is no tag. ROS reads `1.10` in
a parameter as a number, so quote it there. A run's [context](node.md#context) can add to the tags
or replace them.

This page is written by `test/support/settings_page.py`.
"""


def _row(key, spec):
    default = spec.default
    if isinstance(default, tuple):
        default = ", ".join(default)
    elif isinstance(default, bool):
        default = str(default).lower()
    elif isinstance(default, float):
        default = f"{default:g}"
    values = ", ".join(spec.choices)
    if spec.kind in (int, float):
        values = f"{spec.low:g} or more" if spec.high >= 1e12 else f"{spec.low:g} to {spec.high:g}"
    shown = "" if default in (None, "") else f"`{default}`"
    return f"| `{key}` | {shown} | {values} | {'✓' * spec.scoring} | {spec.description} |"


def page():
    lines = [INTRODUCTION]
    for section, specs in groupby(SPECS.items(), lambda item: item[0].partition(".")[0]):
        lines += [
            f"## {section}",
            "",
            "| key | default | values | kept | |",
            "|---|---|---|---|---|",
        ]
        lines += [*(_row(key, spec) for key, spec in specs), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    print(page(), end="")
