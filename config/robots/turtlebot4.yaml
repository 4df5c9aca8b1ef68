# Clearpath TurtleBot 4 Standard.
robot:
  mass_kg: 3.945  # its manual; the Lite has 3.27
  radius_m: 0.175  # its Nav2 parameters
  assumed: [energy.hold_s]
topics:
  # Also found under _do_not_use, where a TurtleBot 4 keeps it.
  contact: [hazard_detection]  # only BUMP counts; newer firmware sends it only on change
energy:
  discharge_sign: negative
  hold_s: 30.0  # the battery reports every 5 to 10 s
# A small computer has no room for a second planner.
reference:
  sources: [map, plan]
  start_planner: false
