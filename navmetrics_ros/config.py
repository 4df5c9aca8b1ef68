"""Settings from YAML files and robot profiles, and the files that ship with the package."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from navmetrics_ros.core.settings import SPECS, Settings
from navmetrics_ros.core.settings.tags import PREFIX
from navmetrics_ros.errors import SettingsError
from navmetrics_ros.yaml_file import read_yaml

_log = logging.getLogger(__name__)
_MAX_KEYS = 10_000
_MAX_KEY_CHARACTERS = 1000
_NAV2_NODES = ("/global_costmap", "/local_costmap", "/controller_server", "/velocity_smoother")


def shipped(*parts: str) -> Path:
    """A file under config/, in a checkout, a wheel's prefix or a colcon install space."""
    package = Path(__file__).resolve().parent
    roots = [package.parent, *(p / "share" / package.name for p in package.parents)]
    for root in roots:
        if (root / "package.xml").is_file():
            return root.joinpath("config", *parts)
    raise SettingsError("the installation has no share/navmetrics_ros folder; install it again")


def default_store() -> Path:
    """The store in the user's data folder."""
    data = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share"
    return Path(data) / "navmetrics" / "runs.db"


def profiles() -> dict[str, Path]:
    """The shipped robot profiles, by name."""
    return {path.stem: path for path in sorted(shipped("robots").glob("*.yaml"))}


def _read_sections(path: Path) -> tuple[dict[str, object], dict[str, dict[str, object]]]:
    """All of a file's dotted keys, and those of a ROS params file by their node's name."""
    document = read_yaml(path) or {}
    if not isinstance(document, dict):
        raise SettingsError(f"{path} must hold settings as `key: value` lines")
    values = _flatten(document, path)
    sections: dict[str, dict[str, object]] = defaultdict(dict)
    for key, value in values.items():
        owner, found, name = key.partition(".ros__parameters.")
        if found:
            sections["/" + "/".join(filter(None, re.split("[./]", owner)))][name] = value
    return values, sections


def _is_for_nav2(sections: Collection[str]) -> bool:
    return any(owner.endswith(_NAV2_NODES) for owner in sections)


def nav2_sections(path: Path, namespace: str | None) -> dict[str, dict[str, object]]:
    """The parameters of one robot's nodes, by the last part of each node's name."""
    _, sections = _read_sections(path)
    if not _is_for_nav2(sections):
        raise SettingsError(f"{path} is no Nav2 params file: it has no costmap and no controller")
    homes = {owner: re.sub(r"(/\w+_costmap)?/[^/]+$", "", owner) for owner in sections}
    robots = {homes[o] for o in sections if _is_for_nav2([o]) and "*" not in o}
    wanted = f"/{(namespace or '').strip('/')}".rstrip("/")
    # nav2_bringup puts a file with no namespaces under the robot's.
    if wanted not in robots and len(robots) > 1 and "" not in robots:
        names = ", ".join(sorted(robots))
        _log.warning("%s is for several robots (%s); pick one with topics.namespace", path, names)
        return {}
    home = wanted if wanted in robots else min(robots, default="")
    nodes: dict[str, dict[str, object]] = {}
    for owner in sorted(sections, key=lambda owner: "*" not in owner):
        if owner != "/**" and (homes[owner] == home or "*" in homes[owner]):
            name = owner.rpartition("/")[2]
            nodes[name] = {**sections.get("/**", {}), **nodes.get(name, {}), **sections[owner]}
    return nodes


def _names_node(owner: str, node: str) -> bool:
    """In ROS, `/**` also stands for no namespace at all."""
    spellings = owner, owner.replace("/**/", "/")
    return owner == "/navmetrics" or any(fnmatch(node, pattern) for pattern in spellings)


def read_parameters(path: Path, namespace: str | None = None) -> dict[str, object]:
    """The dotted keys of a settings file, or of the evaluator's part of a ROS params file."""
    values, sections = _read_sections(path)
    if not sections:
        return values
    own = [owner for owner in sections if owner.endswith("/navmetrics")]
    if namespace is not None:
        own = [owner for owner in own if _names_node(owner, f"{namespace}/navmetrics")]
    elif len(named := [o for o in own if "*" not in o and o != "/navmetrics"]) > 1:
        raise SettingsError(f"{path} is for several robots ({', '.join(named)}); give one a file")
    common = sections.pop("/**", {})
    if any(not owner.endswith("/navmetrics") for owner in sections):  # such as Nav2's own file
        ours = {*SPECS, "use_sim_time"}
        common = {key: common[key] for key in common if key in ours or key.startswith(PREFIX)}
    if _is_for_nav2(sections):
        common.setdefault("robot.nav2_params_file", str(path.absolute()))
    return common | {key: value for owner in own for key, value in sections[owner].items()}


def read_settings(path: Path, namespace: str | None = None) -> dict[str, object]:
    values = read_parameters(path, namespace)
    values.pop("use_sim_time", None)
    try:
        return dict(Settings().updated(values).given)
    except SettingsError as error:
        raise SettingsError(f"{path}: {error}") from error


def _flatten(document: dict[str, Any], path: Path) -> dict[str, object]:
    values: dict[str, object] = {}
    pending = list(document.items())
    for key, value in pending:
        if len(key) > _MAX_KEY_CHARACTERS:  # each key below it would repeat it
            raise SettingsError(f"{path} has a key of over {_MAX_KEY_CHARACTERS} characters")
        if isinstance(value, dict):
            pending.extend((f"{key}.{name}", item) for name, item in value.items())
        elif type(value) is list:  # not a TypedList, so it holds lists or mappings
            values[key] = [item if isinstance(item, str) else None for item in value]
        else:
            values[key] = value
        if len(pending) > _MAX_KEYS:
            raise SettingsError(f"{path} has more than {_MAX_KEYS} keys")
    return values


def chosen_settings(
    *, config: str | Path | None, robot: str | None, overrides: Mapping[str, object] | None
) -> dict[str, object]:
    from_file = read_settings(Path(config).expanduser()) if config else {}
    return from_file | ({"robot.profile": robot} if robot else {}) | dict(overrides or {})


def load_settings(
    *,
    config: str | Path | None = None,
    robot: str | None = None,
    overrides: Mapping[str, object] | None = None,
) -> Settings:
    """Defaults, then the robot's profile, then the config file, then `overrides`."""
    chosen = Settings().updated(chosen_settings(config=config, robot=robot, overrides=overrides))
    name = chosen.robot.profile
    if not name:
        return chosen
    path = profiles().get(name.lower(), Path(name).expanduser())
    if not path.is_file():
        raise SettingsError(f"no robot profile {name!r}; there are: {', '.join(profiles())}")
    profile = Settings().updated(read_settings(path))
    still_assumed = [key for key in profile.robot.assumed if key not in chosen.given]
    profile = profile.updated({"robot.assumed": still_assumed})
    if name.lower() in profiles():
        profile = replace(profile, suggested=frozenset(profile.given))
    return profile.updated(chosen.given)
