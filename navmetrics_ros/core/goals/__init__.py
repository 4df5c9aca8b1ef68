"""Goal sources: each turns its own messages into goals that begin and end."""

from navmetrics_ros.core.goals.actions import MoveBaseGoals, Nav2Goals
from navmetrics_ros.core.goals.source import GoalSource
from navmetrics_ros.core.goals.start_stop import StartStopGoals

GOAL_SOURCES: tuple[type[GoalSource], ...] = (Nav2Goals, MoveBaseGoals, StartStopGoals)
