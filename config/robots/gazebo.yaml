# A robot in Gazebo behind ros_gz_bridge. Mass and radius are those of gazebo/room.sdf's robot.
robot:
  mass_kg: 10.0
  radius_m: 0.2
  simulated: "true"
energy:
  discharge_sign: positive  # Gazebo's battery, against the ROS convention
