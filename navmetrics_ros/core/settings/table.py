"""The settings of other tools' tables."""

from dataclasses import dataclass

from navmetrics_ros.core.settings.schema import setting


@dataclass(frozen=True)
class TableSettings:
    """`table.*`: how another tool's table of runs is read."""

    columns: tuple[str, ...] = setting(
        (), "`FIELD=COLUMN` entries for other tools' tables, as `--column` takes them."
    )
