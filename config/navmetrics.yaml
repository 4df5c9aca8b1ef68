# A params file to start from: ros2 launch navmetrics_ros evaluator.launch.py params_file:=THIS
# Everything is optional, and docs/settings.md lists every key. `navmetrics doctor` writes one
# of these for your robot.
/**/navmetrics:
  ros__parameters:
    label: default
    # robot:
    #   mass_kg: 12.0       # for the impulse of a bumper hit
    #   radius_m: 0.22      # only with no Nav2 to tell it
    run:
      timeout_s: 600.0
    # cost:
    #   hardware: 2500.0    # your robot's price; the default is CostNav's
    #   fee: 3.49
    #   electricity_per_kwh: 0.20
    #   # Cost covers energy and wear only, until these are set. The figures are examples.
    #   life_hours: 6700.0       # hours of runs in the robot's life, for depreciation
    #   upkeep_per_hour: 0.5     # service, software, lease and insurance
    #   battery_per_kwh: 0.3     # the pack's price over the kWh of its life
    #   rescue: 6.0              # after an abort, a timeout or a collision
