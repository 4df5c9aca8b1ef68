# ROBOTIS TurtleBot3 Waffle Pi.
robot:
  mass_kg: 1.55  # the URDF's links summed; the older Waffle has 2.12
  radius_m: 0.15  # its Nav2 parameters; Humble's say 0.22
  assumed: [robot.mass_kg]
# It measures no current (always 0.0 A), so energy is unknown until you set a power model:
#   energy: {idle_power_w: ..., drive_j_per_m: ...}
# With no bumpers fitted, sensor_state reads 0 for ever. If you have them:
#   topics: {contact: [sensor_state]}
# A small computer has no room for a second planner.
reference:
  sources: [map, plan]
  start_planner: false
