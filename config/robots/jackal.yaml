# Clearpath Jackal (J100).
robot:
  mass_kg: 18.4  # the URDF's chassis and wheels, with no payload
  radius_m: 0.22  # about half its width; it is no disc
  assumed: [robot.mass_kg, robot.radius_m, energy.discharge_sign]
topics:
  odom: platform/odom/filtered  # the one that feeds tf
  battery: platform/bms/state
energy:
  discharge_sign: positive  # read in the driver's source, not seen in a recording
# It has no bumper, so collisions are unknown.
