# Scenarios for room.sdf. Poses are [x, y, yaw], in metres and radians.
frame: map
timeout_s: 120
scenarios:
  - id: open-floor
    start: [0.0, 0.0, 0.0]
    goal: [3.0, 0.0, 0.0]
  - id: round-the-shelf
    start: [2.0, -0.5, 0.0]
    goal: [1.5, -2.4, 3.14]
  - id: doorway
    start: [-0.8, -0.7, 3.14]
    goal: [-2.8, 1.6, 1.57]
  - id: shut-door  # on the map the office's second door is open
    start: [1.5, 2.5, 3.14]
    goal: [-2.8, 2.2, 1.57]
