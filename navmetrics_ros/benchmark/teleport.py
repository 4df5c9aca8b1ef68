"""The hook that puts a simulated robot at a start."""

import math
import re
import shlex
import shutil
import subprocess

from navmetrics_ros.benchmark.scenarios import ScenarioPose
from navmetrics_ros.errors import NavmetricsError

_PLACEHOLDER = re.compile(r"\{(x|y|yaw|qz|qw)\}")
_GAZEBO = re.compile(r"gazebo(?::([\w.-]+)/([\w.-]+))?")


class TeleportError(NavmetricsError):
    """A teleport command that cannot be used, or a teleport that failed."""


class Teleport:
    """A command with {x}, {y}, {yaw}, {qz} and {qw} in it, or `gazebo[:WORLD/MODEL]`."""

    def __init__(self, command: str) -> None:
        if gazebo := _GAZEBO.fullmatch(command.strip()):
            self._words = _set_pose(gazebo[1] or "room", gazebo[2] or "robot")
        else:
            try:
                self._words = shlex.split(command)
            except ValueError as error:
                raise TeleportError(f"--teleport: {error}") from error
        named = set(_PLACEHOLDER.findall(" ".join(self._words)))
        self.sets_yaw = bool(named & {"yaw", "qz"})
        if not {"x", "y"} <= named:
            raise TeleportError(
                "--teleport takes `gazebo`, `gazebo:WORLD/MODEL`, or a command with {x} and {y}"
            )
        if not shutil.which(self._words[0]):
            raise TeleportError(f"--teleport: there is no command {self._words[0]!r}")

    def to(self, pose: ScenarioPose, timeout_s: float) -> None:
        """Run it, with no shell. That it succeeds is no proof that the robot moved."""
        values = pose._asdict() | {"qz": math.sin(pose.yaw / 2), "qw": math.cos(pose.yaw / 2)}
        words = [_PLACEHOLDER.sub(lambda m: f"{values[m[1]]:.6f}", word) for word in self._words]
        try:
            done = subprocess.run(
                words, stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout_s, check=False
            )
        except subprocess.TimeoutExpired:
            raise TeleportError(f"the teleport command took over {timeout_s:g} s") from None
        if done.returncode:
            said = (done.stderr or done.stdout).decode(errors="replace").strip()[-200:]
            raise TeleportError(
                f"the teleport command exited with {done.returncode} {said}".strip()
            )


def _set_pose(world: str, model: str) -> list[str]:
    # A centimetre up, so that the wheels never start inside the floor.
    pose = "position: {x: {x}, y: {y}, z: 0.01}, orientation: {z: {qz}, w: {qw}}"
    return [
        *("gz", "service", "-s", f"/world/{world}/set_pose", "--timeout", "5000"),
        *("--reqtype", "gz.msgs.Pose", "--reptype", "gz.msgs.Boolean"),
        *("--req", f'name: "{model}", {pose}'),
    ]
