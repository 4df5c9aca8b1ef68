# Nav2 for room.sdf's robot, on Humble and later. What is not here is at Nav2's default.
# gazebo.launch.py adds the map, the initial pose, use_sim_time, the type of cmd_vel, and longer
# timeouts for bt_navigator.
#
# The planner (NavFn) and the behaviours are the servers' defaults, and are not named here because
# their names have a / on Humble and a :: from Jazzy on.

amcl:
  ros__parameters:
    # Simulated wheels slip little.
    alpha1: 0.05
    alpha2: 0.05
    alpha3: 0.05
    alpha4: 0.05
    sigma_hit: 0.1
    update_min_d: 0.1

controller_server:
  ros__parameters:
    failure_tolerance: 0.5
    costmap_update_timeout: 2.0
    FollowPath:
      plugin: nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController
      desired_linear_vel: 0.5
      lookahead_dist: 0.4
      rotate_to_heading_angular_vel: 1.0
      transform_tolerance: 0.5

planner_server:
  ros__parameters:
    costmap_update_timeout: 3.0

behavior_server:
  ros__parameters:
    transform_tolerance: 0.5

bt_navigator:
  ros__parameters:
    transform_tolerance: 0.5

global_costmap:
  global_costmap:
    ros__parameters:
      robot_radius: 0.2
      update_frequency: 2.0
      track_unknown_space: true
      plugins: [walls, lidar, margin]
      walls:
        plugin: nav2_costmap_2d::StaticLayer
      lidar:
        plugin: nav2_costmap_2d::ObstacleLayer
        observation_sources: scan
        scan:
          topic: /scan
          data_type: LaserScan
          clearing: true
          max_obstacle_height: 1.0
          # Under the 2.5 m that it marks at, or the shut door is forgotten from afar.
          raytrace_max_range: 2.0
      margin:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 0.6
        cost_scaling_factor: 3.0

local_costmap:
  local_costmap:
    ros__parameters:
      robot_radius: 0.2
      global_frame: odom
      rolling_window: true
      width: 3
      height: 3
      resolution: 0.05
      plugins: [lidar, margin]
      lidar:
        plugin: nav2_costmap_2d::ObstacleLayer
        observation_sources: scan
        scan: {topic: /scan, data_type: LaserScan, clearing: true, max_obstacle_height: 1.0}
      margin:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 0.6
        cost_scaling_factor: 3.0
