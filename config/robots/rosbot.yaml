# Husarion ROSbot 2.
robot:
  mass_kg: 1.73  # the URDF's body, without wheels or sensors
  radius_m: 0.12  # about half its width; it is no disc
  assumed: [robot.mass_kg, robot.radius_m]
topics:
  odom: odometry/filtered
  battery: battery  # the XL's too. The 2 gives only voltage: energy needs energy.idle_power_w
# A small computer has no room for a second planner.
reference:
  sources: [map, plan]
  start_planner: false
