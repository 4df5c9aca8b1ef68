"""Settings from YAML files and robot profiles, and the files that ship with the package."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from navmetrics_ros.core.settings import Settings
from navmetrics_ros.errors import SettingsError

MAX_YAML_BYTES = 1 << 20
_MAX_KEYS = 10_000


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


def read_yaml(path: Path) -> Any:
    """A YAML file with every scalar as text, so that `label: 1.10` and `1e-5` keep their sense."""
    try:
        if path.stat().st_size > MAX_YAML_BYTES:
            raise SettingsError(f"{path} is larger than {MAX_YAML_BYTES >> 20} MB")
        return yaml.load(path.read_bytes(), Loader=yaml.BaseLoader)
    except OSError as error:
        raise SettingsError(f"cannot read {path}: {error.strerror}") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise SettingsError(f"{path} is not valid YAML: {error}") from error


def read_settings(path: Path, *, node: str = "navmetrics") -> dict[str, object]:
    """The dotted keys of a settings file, or of this node's part of a ROS params file."""
    document = read_yaml(path) or {}
    if not isinstance(document, dict):
        raise SettingsError(f"{path} must hold settings as `key: value` lines")
    values = _flatten(document, path)
    if any(".ros__parameters." in key for key in values):
        parts = ((*key.partition(".ros__parameters."), value) for key, value in values.items())
        values = {
            key: value
            for owner, _, key, value in parts
            if owner.replace(".", "/").rpartition("/")[2] in (node, "**", "*")
        }
        if not values:
            raise SettingsError(f"{path} has no parameters for the node {node} or for /**")
    values.pop("use_sim_time", None)
    try:
        return dict(Settings().updated(values).given)
    except SettingsError as error:
        raise SettingsError(f"{path}: {error}") from error


def _flatten(document: dict[str, Any], path: Path) -> dict[str, object]:
    values: dict[str, object] = {}
    pending = list(document.items())
    for key, value in pending:
        if isinstance(value, dict):
            pending.extend((f"{key}.{name}", item) for name, item in value.items())
        elif isinstance(value, list) and not all(isinstance(item, str) for item in value):
            raise SettingsError(f"{path}: {key} must be a plain list")
        else:
            values[key] = value
        if len(pending) > _MAX_KEYS:  # YAML aliases can unfold without bound
            raise SettingsError(f"{path} has more than {_MAX_KEYS} keys")
    return values


def load_settings(
    *,
    config: str | Path | None = None,
    robot: str | None = None,
    overrides: Mapping[str, object] | None = None,
) -> Settings:
    """Defaults, then the robot's profile, then the config file, then `overrides`."""
    chosen = Settings().updated(read_settings(Path(config).expanduser()) if config else {})
    chosen = chosen.updated({**({"robot.profile": robot} if robot else {}), **(overrides or {})})
    name = chosen.robot.profile
    if not name:
        return chosen
    path = profiles().get(name.lower(), Path(name).expanduser())
    if not path.is_file():
        raise SettingsError(f"no robot profile {name!r}; there are: {', '.join(profiles())}")
    profile = Settings().updated(read_settings(path))
    still_assumed = [key for key in profile.robot.assumed if key not in chosen.given]
    return profile.updated({"robot.assumed": still_assumed, **chosen.given})
