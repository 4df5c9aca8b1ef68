# A params file to start from: ros2 launch navmetrics_ros evaluator.launch.py params_file:=THIS
# Everything is optional, and docs/settings.md lists every key. `navmetrics doctor` writes one
# of these for your robot.
/**/navmetrics:
  ros__parameters:
    label: default
    robot:
      radius_m: 0.22        # as in your Nav2 costmap
      # mass_kg: 12.0       # for the impulse of a bumper hit
    run:
      timeout_s: 600.0
      success_radius_m: 0.5
    # cost:
    #   hardware: 2500.0    # your robot's price; the default is CostNav's
    #   fee: 3.49
    #   electricity_per_kwh: 0.20
