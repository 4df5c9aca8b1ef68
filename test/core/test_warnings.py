import io
import re
from dataclasses import replace
from pathlib import Path

import pytest

from navmetrics_ros.core.record import run_from_dict, run_to_dict
from navmetrics_ros.core.scoring import score
from navmetrics_ros.core.warnings import Warn
from navmetrics_ros.exchange.csv_runs import read_csv, write_csv
from support.runs import make_run

# As the first release wrote them. Its stores hold these for ever, so never edit a sentence here.
FIRST_RELEASE = {
    "the optimal length is the navigator's own plan, which is too long: SPL reads high": (
        "length_from_plan"
    ),
    "impulse unknown: the hit has no force; set robot.mass_kg": "no_mass",
    "optimal length unknown: none of reference.sources answered": "no_length",
    "a source of the optimal length has not answered yet; a revision follows if it does": (
        "length_pending"
    ),
    "collisions unknown: no contact topic; see topics.contact": "no_contact_topic",
    "path length unknown: 9 of 20 poses jump; see robot.max_speed_m_s": "odometry_erratic",
    "odometry was silent for 4 s; a straight line fills in": "odometry_gap",
    "no optimal length from nav2: there is no path": "length_source_failed",
    "/plan is a a/msg/B, not a nav_msgs/msg/Path; skipped": "topic_wrong_type",
    "the wheel fell off": "other",
}


def first_release(**fields):
    record = run_to_dict(make_run(**fields)) | {"warnings": list(FIRST_RELEASE)}
    del record["warning_codes"]
    return run_from_dict(record)


def test_records_without_codes_get_them():
    run = first_release()
    assert dict(zip(run.warnings, run.warning_codes, strict=True)) == FIRST_RELEASE


def test_scoring_an_old_record_again_leaves_no_stale_or_double_warning():
    run = score(score(first_release(lengths_m={"plan": 9.0})))
    assert run.warning_codes == (*list(FIRST_RELEASE.values())[3:], "length_from_plan")
    assert len(run.warnings) == len(run.warning_codes)


def test_the_code_decides_and_a_later_releases_passes_through():
    record = run_to_dict(make_run())
    record |= {"warnings": ["reworded", "it flew"], "warning_codes": ["no_mass", "airborne"]}
    run = score(run_from_dict(record))
    assert (run.warnings, run.warning_codes) == (("it flew",), ("airborne",))


@pytest.mark.parametrize("codes", [[], ["a", "b"]])
def test_codes_that_do_not_match_their_sentences_are_worked_out_again(codes):
    record = run_to_dict(make_run()) | {"warnings": ["the bag ended"], "warning_codes": codes}
    assert run_from_dict(record).warning_codes == ("bag_ended",)


def test_csv_keeps_codes_and_tags(tmp_path):
    run = replace(make_run(), warnings=("it flew",), warning_codes=("airborne",), tags={"v": "1.0"})
    text = io.StringIO()
    write_csv([run], text)
    (tmp_path / "runs.csv").write_text(text.getvalue())
    assert list(read_csv(tmp_path / "runs.csv")) == [run]


def test_the_page_lists_every_code():
    page = (Path(__file__).parents[2] / "docs" / "warnings.md").read_text()
    assert sorted(re.findall(r"^\| `(\w+)` \|", page, re.M)) == sorted(w.code for w in Warn)
