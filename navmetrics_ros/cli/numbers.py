"""Numeric options that are checked as settings are."""

import argparse
import math
from functools import partial

from navmetrics_ros.core.settings.schema import Spec


def add_number(parser: argparse.ArgumentParser, flag: str, metavar: str, spec: Spec) -> None:
    default = "" if spec.default in (None, math.inf) else f" (default: {spec.default})"
    parser.add_argument(
        flag,
        metavar=metavar,
        type=partial(spec.parse, flag),
        default=spec.default,
        help=spec.description + default,
    )
