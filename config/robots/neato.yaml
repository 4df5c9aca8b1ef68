# Neato Botvac with the neato2 driver.
robot:
  mass_kg: 3.5  # typical of a Botvac, not weighed
  radius_m: 0.17  # half its width; the front is square
  assumed: [robot.mass_kg, robot.radius_m]
topics:
  contact: [bump]
contact:
  layouts:  # its db3 bags hold no definitions
    - "neato2_interfaces/msg/Bump: uint8 left_front; uint8 left_side; uint8 right_front; uint8 right_side"
# A small computer has no room for a second planner.
reference:
  sources: [map, plan]
  start_planner: false
