# iRobot Create 3.
robot:
  mass_kg: 2.3  # the URDF's body, with nothing on board
  radius_m: 0.164  # the URDF
  assumed: [robot.mass_kg, energy.hold_s]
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
