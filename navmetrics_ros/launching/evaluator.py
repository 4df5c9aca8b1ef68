"""The evaluator's namespace and settings, from launch arguments."""

from collections.abc import Mapping
from pathlib import Path

from navmetrics_ros.config import default_store, load_settings, read_parameters, read_settings
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.settings.schema import Spec

_KEYS = {
    "robot": "robot.profile",
    "nav2_params_file": "robot.nav2_params_file",
    "label": "label",
    "store": "store.path",
    "map_file": "reference.map_file",
    "reference_planner": "reference.start_planner",
    "record_max_mb": "record.max_mb",
}
_FLAG = Spec(bool, False, "")


def full_namespace(pushed: str, own: str) -> str:
    """The node's namespace, "" or like "/robot1", inside a launch group that pushed one."""
    # A parent that pushes `namespace` also hands it down as the argument of that name.
    inherited = f"/{pushed.strip('/')}".endswith(f"/{own.strip('/')}")
    parts = [own] if own.startswith("/") else [pushed] if inherited else [pushed, own]
    return "".join(f"/{part.strip('/')}" for part in parts if part.strip("/"))


def evaluator_setup(arguments: Mapping[str, str], namespace: str) -> tuple[Settings, bool]:
    """The settings and `use_sim_time` that the launch arguments stand for. Empty is unset."""
    chosen: dict[str, object] = {}
    sim_time: object = False
    if arguments.get("params_file"):
        path = Path(arguments["params_file"]).expanduser()
        chosen = read_settings(path, namespace)
        sim_time = read_parameters(path, namespace).get("use_sim_time", False)
    chosen |= {key: arguments[name] for name, key in _KEYS.items() if arguments.get(name)}
    if _FLAG.parse("record", arguments.get("record") or False):
        chosen.setdefault("record.folder", str(default_store().parent / "bags"))
    settings = _with_planner_choice(load_settings(overrides=chosen), chosen)
    return settings, bool(_FLAG.parse("use_sim_time", arguments.get("use_sim_time") or sim_time))


def _with_planner_choice(settings: Settings, chosen: Mapping[str, object]) -> Settings:
    """The `nav2` source goes with the planner, whatever a profile's sources are."""
    rules = settings.reference
    others = [source for source in rules.sources if source != "nav2"]
    if not rules.start_planner and "reference.planner_action" not in settings.given:
        return settings.updated({"reference.sources": others})
    if rules.start_planner and "reference.start_planner" in chosen and "nav2" not in rules.sources:
        sources = chosen.get("reference.sources", ["nav2", *others])
        return settings.updated({"reference.sources": sources})
    return settings
