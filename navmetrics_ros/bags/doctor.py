"""`navmetrics doctor` on a bag."""

from dataclasses import replace
from pathlib import Path

from navmetrics_ros.bags.bag import Bag
from navmetrics_ros.bags.inputs import decoders_for, select
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.warnings import Warn
from navmetrics_ros.inputs.doctor import Diagnosis, Examination, Traffic


def examine_bag(path: str | Path, settings: Settings) -> Diagnosis:
    first_ns: dict[str, int] = {}
    last_ns: dict[str, int] = {}
    with Bag(path) as bag:
        namespace, selection = select(bag, settings)
        decoders = decoders_for(bag, selection, settings)
        examination, start_ns = Examination(settings, namespace), None
        for time_ns, topic, raw in bag.messages(decoders):
            start_ns = time_ns if start_ns is None else start_ns
            decoder = decoders[topic]
            examination.feed(decoder.input, decoder(raw), (time_ns - start_ns) * 1e-9)
            first_ns.setdefault(topic, time_ns)
            last_ns[topic] = time_ns
    traffic = []
    for topic, decoder in decoders.items():
        span_s = (last_ns.get(topic, 0) - first_ns.get(topic, 0)) * 1e-9
        rate_hz = (decoder.count - 1) / span_s if span_s > 0 else None
        traffic.append(Traffic(decoder.input, decoder.count, rate_hz, decoder.problem))
    found = examination.diagnosis(
        selection, traffic, simulated="/clock" in bag.topics, ros1=bag.is_ros1
    )
    damage = [Warn.BAG_DAMAGED().text] if bag.damaged else []
    return replace(found, problems=[*damage, *found.problems])
