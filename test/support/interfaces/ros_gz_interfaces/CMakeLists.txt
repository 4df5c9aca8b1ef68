cmake_minimum_required(VERSION 3.20)
project(ros_gz_interfaces)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/Contact.msg
  msg/Contacts.msg
  msg/Entity.msg
  msg/JointWrench.msg
  DEPENDENCIES geometry_msgs std_msgs
)

ament_package()
