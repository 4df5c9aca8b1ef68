"""What a summary has to say about its money."""

from collections.abc import Iterable

from navmetrics_ros.core.cost import models
from navmetrics_ros.core.cost.doubts import DOLLAR_FEE, EXAMPLES_IN_USE, default_hardware
from navmetrics_ros.core.cost.itemised import HARDWARE, MASS_KG
from navmetrics_ros.core.cost.lines import RUNNING, unknown_words
from navmetrics_ros.core.settings.cost import CostSettings
from navmetrics_ros.core.tally import Tally

_ENERGY_TERMS = {"measured": "energy", "costnav": "recipe_energy", "itemised": "item_energy"}


def cost_warnings(tally: Tally, model: str) -> Iterable[str]:
    scored, hits = tally.count("success_rate"), round(tally.total("collision_rate"))
    if not scored:
        return
    if missing := models.MODELS[model](tally).missing:
        yield f"costs are incomplete: {unknown_words(missing)}"
    if 0 < (metered := tally.count(_ENERGY_TERMS[model])) < scored:
        yield f"costs are incomplete: energy is estimated from {metered} of {scored} scored runs"
    if 0 < (weighed := tally.count("maintenance/1")) < hits:
        yield f"costs are incomplete: impulse is estimated from {weighed} of {hits} runs with a hit"
    if modelled := round(tally.total("modelled")):
        yield f"energy comes from the power model in {modelled} of {scored} scored runs"
    if model == "itemised":
        yield from _itemised_warnings(tally, hits)
    yield from _running_warnings(tally, model, scored)
    if tally.total("default_hardware"):
        yield default_hardware(
            HARDWARE if model == "itemised" else CostSettings.hardware,
            depreciated=model == "measured" and bool(models.priced_runs(tally, "depreciation")),
        )
    if tally.count("doubt:fee"):
        yield DOLLAR_FEE
    if 0 < (scaled := tally.count("delivery")) < scored:
        yield f"a real delivery's length or time is set for only {scaled} of {scored} scored runs"
    if len(currencies := tally.counts("currency")) > 1:
        yield f"this adds up different currencies: {', '.join(currencies)}"


def _running_warnings(tally: Tally, model: str, scored: int) -> Iterable[str]:
    priced = {name: runs for name in RUNNING if (runs := models.priced_runs(tally, name))}
    if model != "measured":
        if priced:
            yield f"the {model} model leaves out {', '.join(priced)}; cost.model=measured does not"
        return
    for runs in dict.fromkeys(runs for runs in priced.values() if runs < scored):
        names = [name for name in priced if priced[name] == runs]
        yield (
            f"costs are incomplete: only {runs} of {scored} scored runs have a price for "
            f"{', '.join(names)}; --set prices them all "
            f"({', '.join(RUNNING[name].setting for name in names)})"
        )
    for name, runs in priced.items():
        if 0 < (known := tally.count(f"{name}/1")) < runs:
            yield f"costs are incomplete: {name} is estimated from {known} of {runs} scored runs"
    if tally.count("doubt:examples"):
        yield EXAMPLES_IN_USE


def _itemised_warnings(tally: Tally, hits: int) -> Iterable[str]:
    for line, needs in (("pedestrian", ", and robot.mass_kg"), ("property", "")):
        if unknown := tally.count(f"{line}/1?"):
            yield (
                f"the {line} cost is unknown in {unknown} of {hits} runs with a hit: "
                f"it needs each contact's name and impulse{needs}"
            )
    for name, count in tally.counts("unread").items():
        yield f"extra.{name} is left out in {count} runs: it is no number in range, true or false"
    if light := round(tally.total("light")):
        yield (
            f"{light} of {hits} runs with a hit stay under cost.min_impulse_n_s and so cost "
            "nothing; the default limits suit a 50 kg robot"
        )
    if doubtful := tally.count("doubt:assisted"):
        yield (
            f"assistance is in doubt in {doubtful} of {hits} runs with a hit: they give only the "
            "sum of several contacts, and those under cost.min_impulse_n_s do not count; "
            "a column `assisted` would tell"
        )
    if tally.count("doubt:injury_scale"):
        yield (
            f"injuries are priced with CostNav's cost.injury_scale ({CostSettings.injury_scale}), "
            f"which is for a robot of {MASS_KG:g} kg; set it for yours"
        )
