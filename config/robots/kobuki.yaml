# Yujin Kobuki, the base of the TurtleBot 2.
robot:
  mass_kg: 2.4  # the URDF, base alone; 2.6 with the big pack
  radius_m: 0.178  # the URDF
  assumed: [robot.mass_kg]
topics:
  contact: [events/bumper]
  battery: sensors/battery_state  # no current and no charge: energy needs energy.idle_power_w
# A small computer has no room for a second planner.
reference:
  sources: [map, plan]
  start_planner: false
