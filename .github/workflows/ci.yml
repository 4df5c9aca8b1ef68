name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  ros:
    name: ${{ matrix.distro }}, ${{ matrix.rmw }}
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - { distro: humble, rmw: fastrtps }
          - { distro: jazzy, rmw: fastrtps }
          - { distro: jazzy, rmw: cyclonedds }
          - { distro: kilted, rmw: fastrtps }
          - { distro: lyrical, rmw: fastrtps }
    container:
      image: ros:${{ matrix.distro }}-ros-base
      # The disk faults mount a small file system, and Fast DDS needs more than 64 MB of /dev/shm.
      options: --init --cap-add SYS_ADMIN --security-opt apparmor=unconfined --shm-size 1g
    env:
      DEBIAN_FRONTEND: noninteractive
      DISTRO: ${{ matrix.distro }}
      RMW: ${{ matrix.rmw }}
      RMW_IMPLEMENTATION: rmw_${{ matrix.rmw }}_cpp
    steps:
      - uses: actions/checkout@v5
        with:
          path: src/navmetrics_ros
          persist-credentials: false
          fetch-depth: 0  # the upgrade tests run the first release

      - name: Install what package.xml asks for
        run: |
          apt-get update
          apt-get upgrade -y  # new ROS packages may not link against the image's older ones
          apt-get install -y "ros-$DISTRO-rmw-$RMW-cpp"
          rosdep update --rosdistro "$DISTRO"
          rosdep install -y --from-paths src --ignore-src --rosdistro "$DISTRO"

      - name: Build, and run the demo with nothing from pip
        run: |
          # shellcheck source=/dev/null
          source "/opt/ros/$DISTRO/setup.bash"
          colcon build
          source install/setup.bash
          navmetrics demo --runs 2

      - name: Run colcon test, still with nothing from pip
        run: |
          # shellcheck source=/dev/null
          source "/opt/ros/$DISTRO/setup.bash"
          colcon test --return-code-on-test-failure --event-handlers console_direct+ \
            --pytest-args --quick

      - name: Install what the tests need
        run: >
          apt-get install -y make python3-venv procps openssl systemd postgresql pgbouncer prometheus prometheus-alertmanager
          texlive-latex-recommended "ros-$DISTRO-navigation2"

      - name: Test
        working-directory: src/navmetrics_ros
        env:
          # A test now fails when something that it needs is missing, so those are left out by name.
          NAVMETRICS_STRICT: 1
        run: |
          # shellcheck source=/dev/null
          source "/opt/ros/$DISTRO/setup.bash"
          # The tests beside Nav2 would skip without it.
          PYTHONPATH="test:$PYTHONPATH" python3 -c \
            "from support import real_nav2; assert real_nav2.available()"
          # Gazebo and Chromium are in the other job: Ubuntu has Chromium only as a snap.
          options=(
            -n 2 --dist loadfile
            --ignore test/gazebo
            --no-browser
          )
          if [ "$DISTRO" != jazzy ]; then  # test/support/real_nav2 sets up Jazzy's navigation stack
            options+=(
              --ignore test/ros/test_benchmark_on_nav2.py
              --deselect test/nav2/test_evaluator_launch.py::test_outcomes_and_lengths
              --deselect test/nav2/test_evaluator_launch.py::test_both_sources
              --deselect test/nav2/test_evaluator_launch.py::test_50_goals
            )
          fi
          make test PYTEST_ARGS="${options[*]}"

  wheels:
    name: wheels, with Gazebo, Chromium and the linters
    runs-on: ubuntu-latest
    timeout-minutes: 45
    container:
      image: python:3.11-bookworm
      options: --init --privileged  # .ci/run gives the tests a network of their own
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          fetch-depth: 0  # the upgrade tests run the first release
      - uses: mamba-org/setup-micromamba@v2  # installs Gazebo for the tests
        with:
          init-shell: none
          generate-run-shell: false
      - run: .ci/run
