"""A table of starts and goals."""

from navmetrics_ros.core.run import Point
from navmetrics_ros.exchange.table import Row, TableError, read_table

PAIR_COLUMNS = ("start_x", "start_y", "goal_x", "goal_y")


def read_pairs(path: str) -> list[tuple[Point, Point]]:
    pairs = []
    for row in read_table(path, required=PAIR_COLUMNS):
        start_x, start_y, goal_x, goal_y = (_coordinate(row, column) for column in PAIR_COLUMNS)
        pairs.append(((start_x, start_y), (goal_x, goal_y)))
    if not pairs:
        raise TableError(f"{path} has no rows below its header")
    return pairs


def _coordinate(row: Row, column: str) -> float:
    value = row.number(column)
    if value is None:
        raise row.error(column, "a number is needed")
    return value
