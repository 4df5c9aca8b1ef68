"""The one reader of YAML files: settings, rules, scenarios and maps."""

import re
from pathlib import Path
from typing import Any

import yaml

from navmetrics_ros.core.settings.commas import TypedList
from navmetrics_ros.errors import SettingsError

MAX_YAML_BYTES = 1 << 20
MAX_YAML_DEPTH = 50
MAX_YAML_VALUES = 100_000
_CHARACTERS_A_VALUE = 100  # a long text counts as several
_NO_BREAK_SPACE = re.compile(rb"( *-?|[^#:]*:)\xc2\xa0")  # where YAML needs a space


class _TextLoader(yaml.BaseLoader):
    """Reads every scalar as text, and refuses what PyYAML would mangle or unfold without bound."""

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self._depth = self._values = 0
        self._foreign = False  # inside the parameters of someone else's node
        self._sizes: dict[object, int] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        before = self._values
        self._depth += 1
        if self._depth > MAX_YAML_DEPTH:
            raise SettingsError(f"it is nested over {MAX_YAML_DEPTH} deep")
        node = super().compose_node(parent, index)
        self._depth -= 1
        if node in self._sizes:  # an alias
            self._values += self._sizes[node]
        else:
            text = node.value if isinstance(node, yaml.ScalarNode) else ""
            self._values += 1 + len(text) // _CHARACTERS_A_VALUE
            self._sizes[node] = self._values - before
        if self._values > MAX_YAML_VALUES:
            raise SettingsError(f"it holds over {MAX_YAML_VALUES:,} values, with aliases unfolded")
        return node

    def construct_sequence(self, node: Any, deep: bool = False) -> Any:
        items = super().construct_sequence(node, deep)
        if not all(isinstance(item, str) for item in items):
            return items
        commas = ("," if tight else ", " for tight in map(_touch, node.value, node.value[1:]))
        return TypedList(items, "".join(item + next(commas, "") for item in items))

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        """PyYAML lets a second `robot:` section replace the first in silence."""
        seen, last = set(), None
        for key, value in node.value:
            where = f"(line {key.start_mark.line + 1})"
            if not isinstance(key, yaml.ScalarNode):
                raise yaml.YAMLError(f"a key must be a single value {where}")
            if last and _touch(last, key) and key.value[:1].isdigit() and not value.value:
                raise SettingsError(
                    f"the comma in {last.value[:30]},{key.value[:30]} ends the value {where}; "
                    "write a decimal point, and no separators"
                )
            for_all = key.value == "/**"
            if key.value in seen and not (self._foreign or for_all or _is_another_node(key, value)):
                raise yaml.YAMLError(f"{key.value[:60]!r} stands twice {where}")
            seen.add(key.value)
            last = value
        mapping: dict[str, Any] = {}
        foreign = self._foreign
        for key, value in node.value:
            self._foreign = foreign or _is_another_node(key, value)
            mapping[key.value] = _merged(mapping.get(key.value), self.construct_object(value, deep))
        self._foreign = foreign
        return mapping


def _is_another_node(key: Any, value: Any, levels: int = 5) -> bool:
    """ROS takes a key twice, and a robot's launch must not fail on a file that Nav2 takes."""
    inner = value.value if levels and isinstance(value, yaml.MappingNode) else []
    if not inner or str(key.value).endswith(("navmetrics", "*", "ros__parameters")):
        return False
    return all(
        name.value == "ros__parameters" or _is_another_node(name, v, levels - 1)
        for name, v in inner
    )


def _merged(first: Any, second: Any) -> Any:
    if not (isinstance(first, dict) and isinstance(second, dict)):
        return second
    return first | {key: _merged(first.get(key), value) for key, value in second.items()}


def _touch(left: Any, right: Any) -> bool:
    """Whether a comma alone parts two unquoted scalars on one line."""
    plain = all(isinstance(node, yaml.ScalarNode) and not node.style for node in (left, right))
    end, start = left.end_mark, right.start_mark
    return plain and (end.line, end.column + 1) == (start.line, start.column)


def read_yaml(path: Path) -> Any:
    """A YAML file with every scalar as text, so that `label: 1.10` and `1e-5` keep their sense."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_YAML_BYTES + 1)
        if len(data) > MAX_YAML_BYTES:
            raise SettingsError(f"it is larger than {MAX_YAML_BYTES >> 20} MB")
        return yaml.load(data, Loader=_TextLoader)
    except OSError as error:
        raise SettingsError(f"cannot read {path}: {error.strerror}") from error
    except yaml.YAMLError as error:
        raise SettingsError(f"{path} is not valid YAML: {_cause(error, data)}") from error
    except SettingsError as error:
        raise SettingsError(f"{path}: {error}") from error


def _cause(error: yaml.YAMLError, data: bytes) -> str:
    """PyYAML's own text runs over several lines, and does not name what cannot be seen."""
    if isinstance(error, yaml.reader.ReaderError):
        return "it is not UTF-8 text, or holds a control character"
    if not isinstance(error, yaml.MarkedYAMLError) or not error.problem_mark:
        return str(error)
    line, column = error.problem_mark.line + 1, error.problem_mark.column + 1
    for number, text in enumerate(data.splitlines()[:line], 1):
        if _NO_BREAK_SPACE.match(text):
            return f"line {number} has a no-break space; type an ordinary one"
    if "'\\t'" in str(error.problem):
        return f"line {line} has a tab; type spaces"
    began = f"{error.context} from line {mark.line + 1}, " if (mark := error.context_mark) else ""
    return f"line {line}, column {column}: {began}{error.problem}"
