#!/usr/bin/env bash
# Builds the package in a scratch workspace, and runs what it installed.
# The argument is the folder that holds colcon and python.
set -eo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
export PATH="$1:$PATH"
workspace=$(mktemp -d)
trap 'rm -rf "$workspace"' EXIT
mkdir -p "$workspace/src/navmetrics_ros"
cd "$root"
cp -r package.xml setup.py README.md config launch navmetrics_ros resource scripts test \
  "$workspace/src/navmetrics_ros"
cd "$workspace"
[ "$(colcon list --names-only)" = navmetrics_ros ]  # and none of the tests' stand-in packages
colcon build
# shellcheck disable=SC1091
source install/setup.bash
prefix=$workspace/install/navmetrics_ros
[ "$(command -v navmetrics)" = "$prefix/bin/navmetrics" ]
"$prefix/lib/navmetrics_ros/evaluator" --help >/dev/null
installed=$(python -c 'import navmetrics_ros; print(navmetrics_ros.__path__[0])')
diff -rq --exclude __pycache__ "$root/navmetrics_ros" "$installed"  # templates and styles too
python - "$prefix" <<'PYTHON'
import sys

from navmetrics_ros.config import profiles, shipped

assert str(profiles()["turtlebot4"]).startswith(sys.argv[1])
assert (shipped().parent / "launch" / "evaluator.launch.py").is_file()
PYTHON
echo "The colcon build works."
