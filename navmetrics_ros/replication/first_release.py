"""What a monitor of the first release can take whole.

It refuses a run with a setting or a word that it does not know, drops other fields that it does
not know, and confirms the run all the same. So the sender has to know. These lists never change.
"""

from navmetrics_ros.core.record import run_to_dict
from navmetrics_ros.core.run import Run

_FIELDS = """
schema id robot label scenario job kind outcome scored ending nav_status error_code recoveries
started_at duration_s deadline_s on_time frame start via goal end goal_distance_m remaining_m
path_length_m optimal_length_m optimal_source lengths_m spl soft_spl efficiency collisions
impulse_n_s impulse_source push_n_s energy_wh energy_source mean_power_w cost warnings
odom_samples odom_dropped pose_source simulated excluded extra settings impacts track
optimal_path
"""
_SETTINGS = """
robot.mass_kg run.timeout_s run.success_radius_m run.collision_fails
run.collision_min_impulse_n_s run.score_canceled run.score_preempted run.deadline_s
run.deadline_s_per_m reference.sources cost.model cost.hardware cost.fee
cost.electricity_per_kwh cost.shock_coefficient cost.billed_hours cost.training_episodes
cost.training_collision_rate cost.currency cost.delivery_km cost.delivery_hours
cost.top_speed_m_s cost.lidar cost.gps cost.collection_hours cost.collector_per_hour
cost.drivetrain_efficiency cost.life_runs cost.repair_factor cost.flat_fee cost.spoiled_share
cost.goods cost.assistance_impulse_n_s cost.assistance_tilt_rad cost.min_impulse_n_s
cost.min_property_impulse_n_s cost.people cost.property_prices cost.injury_prices
cost.injury_scale
"""
_WORDS = """
navigate_to_pose navigate_through_poses start stretch arrived collision timeout missed aborted
canceled preempted interrupted no_goal measured costnav itemised nav2 map plan straight
"""
# They say nothing that a run needs: its warnings' sentences and its track still arrive.
_DISPENSABLE = ("warning_codes", "map_id")


def first_release_takes(run: Run) -> bool:
    record = run_to_dict(run)
    settings = record["settings"]
    fields = {name for name, value in record.items() if value not in (None, [], {})}
    words = {record["kind"], record["outcome"], record["ending"], settings.get("cost.model")}
    return (
        not run.later
        and fields <= {*_FIELDS.split(), *_DISPENSABLE}
        and settings.keys() <= set(_SETTINGS.split())
        and words | set(settings.get("reference.sources", ())) <= {None, *_WORDS.split()}
    )
