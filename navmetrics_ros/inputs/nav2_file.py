"""Nav2's params file, as an observation."""

import logging
from collections.abc import Iterator, Mapping
from pathlib import Path

from navmetrics_ros.config import nav2_sections
from navmetrics_ros.core import observations as obs
from navmetrics_ros.core.robot.learner import SetupLearner
from navmetrics_ros.core.robot.nav2_parameters import Parameters, nav2_setup
from navmetrics_ros.core.robot.setup import RobotSetup
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.reference.grid import MapError
from navmetrics_ros.reference.source import read_map_setting

_log = logging.getLogger(__name__)


def read_nav2_file(settings: Settings, namespace: str | None) -> obs.Nav2Parameters:
    """Empty where no file is given. With no namespace, the file must be for one robot."""
    if not settings.robot.nav2_params_file:
        return obs.Nav2Parameters({}, from_file=True)
    path = Path(settings.robot.nav2_params_file).expanduser()
    nodes = nav2_sections(path, namespace)
    # A launch file often fills in the mask's path. Without it, the mask's topic has to serve.
    files = [file for name in _mask_files(nodes) if (file := path.parent / name).is_file()]
    masks = tuple(filter(None, (_mask(file, settings) for file in files)))
    return obs.Nav2Parameters(nodes, from_file=True, masks=masks)


def configured_setup(settings: Settings) -> RobotSetup:
    """The robot as far as it is known with no graph and no bag."""
    learner = SetupLearner(settings)
    learner.on_parameters(read_nav2_file(settings, settings.topics.namespace or None))
    return learner.setup


def _mask(file: Path, settings: Settings) -> obs.FilterMask | None:
    try:
        grid = read_map_setting(str(file), settings)
    except MapError as error:  # the file may only have been inherited from Nav2's launch
        _log.warning("Nav2's keep-out mask is not used: %s", error)
        return None
    return obs.FilterMask(str(file), lambda: grid)


def _mask_files(nodes: Mapping[str, Parameters]) -> Iterator[str]:
    """From each keep-out filter to its info server, and from that to its map server."""

    def publishing(key: str, topic: str) -> Iterator[Parameters]:
        found = (node for node in nodes.values() if key in node)
        return (node for node in found if Path(str(node[key])).name == Path(topic).name)

    for topic in nav2_setup(nodes).keepouts or ():
        for info in publishing("filter_info_topic", topic):
            for server in publishing("topic_name", str(info.get("mask_topic"))):
                yield str(server.get("yaml_filename", ""))
