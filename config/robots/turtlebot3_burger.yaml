# ROBOTIS TurtleBot3 Burger.
robot:
  mass_kg: 1.0  # the URDF's links summed
  radius_m: 0.1  # its Nav2 parameters
  assumed: [robot.mass_kg]
# It measures no current (always 0.0 A), so energy is unknown until you set a power model:
#   energy: {idle_power_w: ..., drive_j_per_m: ...}
# With no bumpers fitted, sensor_state reads 0 for ever. If you have them:
#   topics: {contact: [sensor_state]}
# A small computer has no room for a second planner.
reference:
  sources: [map, plan]
  start_planner: false
