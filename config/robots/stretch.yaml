# Hello Robot Stretch.
robot:
  mass_kg: 23.0  # approximate, not verified
  radius_m: 0.22  # its Nav2 parameters
  assumed: [robot.mass_kg]
topics:
  battery: battery
energy:
  discharge_sign: auto  # the driver flips the sign after start-up, so its status has to decide
# It has no bumper, so collisions are unknown.
