"""The error codes of nav2_msgs' FollowPath, ComputePathToPose and ComputePathThroughPoses."""

_PLANNER = {
    1: "no such planner",
    2: "a transform failed",
    3: "the start is outside the map",
    4: "the goal is outside the map",
    5: "the start is occupied",
    6: "the goal is occupied",
    7: "the planner timed out",
    8: "there is no path",
}
NO_SUCH_PLANNER = 201
NAV2_ERRORS = {
    101: "no such controller",
    102: "a transform failed",
    103: "invalid path",
    104: "the controller's patience ran out",
    105: "no progress",
    106: "no valid control",
    107: "the controller timed out",
    **{base + code: text for base in (200, 300) for code, text in _PLANNER.items()},
}
