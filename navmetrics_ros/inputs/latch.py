"""Tells a latched message, which was sent before anyone here listened, from a new one."""

from dataclasses import replace

from navmetrics_ros.core.observations import GoalState, Statuses

_ARRIVES_S = 3.0


def may_be_latched(waited_s: float, *, latched_only: bool = False) -> bool:
    """An old send time proves nothing alone, because a sender's clock may be far behind ours.

    Most latched messages are here as soon as their publisher is found. On a busy computer Fast DDS
    sends them with its next heartbeat, 3 s later, and then only the way they came tells.
    """
    return waited_s < _ARRIVES_S or latched_only


def first_statuses(
    statuses: Statuses, *, sent_before: bool, waited_s: float, latched_only: bool = False
) -> Statuses:
    """A topic's first list, with `latched` set. One of finished goals alone is history."""
    old = sent_before or all(goal.state >= GoalState.SUCCEEDED for goal in statuses.goals)
    return replace(statuses, latched=old and may_be_latched(waited_s, latched_only=latched_only))
