"""Which of a bag's topics to use."""

from navmetrics_ros.bags.bag import Bag
from navmetrics_ros.bags.types import Deserializer
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.errors import BagError
from navmetrics_ros.inputs.contacts import CONTACT_TYPES
from navmetrics_ros.inputs.decoder import Decoder
from navmetrics_ros.inputs.selection import (
    Selection,
    pick_namespace,
    public_name,
    resolve,
    robot_namespaces,
    select_inputs,
)
from navmetrics_ros.inputs.specs import FILTER_INFO, INPUTS, KEEPOUT


def select(bag: Bag, settings: Settings) -> tuple[str, Selection]:
    """The robot's namespace, and those of its inputs that the bag has."""
    if not any(topic.count for topic in bag.topics.values()):
        why = "it was cut off before its first message" if bag.damaged else "it holds no messages"
        raise BagError(f"{bag.path} is empty: {why}")
    readable = {n: t for n, t in bag.topics.items() if t.encoding in ("cdr", "ros1")}
    heard = [name for name, topic in bag.topics.items() if topic.count]
    namespace = pick_namespace(heard, settings, str(bag.path))
    # A bumper or a behaviour that never spoke was still listened to. Other empty topics are absent.
    watched = (*settings.topics.contact, *(spec.usual for spec in INPUTS if spec.behaviour))
    listened = {resolve(name, namespace) for name in watched}
    spoke = set(map(public_name, heard))  # a silent copy must not stand for one that spoke
    topics = {
        name: topic.type
        for name, topic in readable.items()
        if topic.count or (name not in spoke and (topic.type in CONTACT_TYPES or name in listened))
    }
    selection = select_inputs(topics, settings, namespace)
    if selection.of(FILTER_INFO):  # which grid it names shows only once it is read
        used = {source.topic for source in selection.inputs}
        robots = [f"{other}/" for other in robot_namespaces(topics) if other]
        others = tuple(other for other in robots if not f"{namespace}/".startswith(other))
        grids = [n for n, kind in topics.items() if kind in KEEPOUT.types and n not in used]
        grids = [name for name in grids if not name.startswith(others)]
        selection = select_inputs(topics, settings, namespace, grids)
    selection.inputs = [source for source in selection.inputs if source.topic in topics]
    return namespace, selection


def decoders_for(bag: Bag, selection: Selection, settings: Settings) -> dict[str, Decoder]:
    return {
        source.topic: Decoder(
            source,
            settings,
            Deserializer(bag.topics[source.topic], settings.contact.layouts),
            is_cdr=bag.topics[source.topic].encoding == "cdr",
        )
        for source in selection.inputs
    }
