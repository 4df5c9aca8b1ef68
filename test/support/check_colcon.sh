#!/usr/bin/env bash
# Builds the package in a scratch workspace, runs what it installed, and then `colcon test`.
# The first argument is the folder that holds colcon and python; the others go to pytest.
set -eo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
export PATH="$1:$PATH"
shift
unset NAVMETRICS_STRICT  # here, what is missing must skip
workspace=$(mktemp -d)
trap 'rm -rf "$workspace"' EXIT
mkdir -p "$workspace/src/navmetrics_ros"
cd "$root"
cp -r package.xml pyproject.toml setup.py README.md config docs launch navmetrics_ros resource \
  scripts test "$workspace/src/navmetrics_ros"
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
colcon test --return-code-on-test-failure --event-handlers console_direct+ --pytest-args -q "$@"
# colcon also succeeds when pytest finds nothing to run.
python - build/navmetrics_ros/pytest.xml <<'PYTHON'
import sys
from xml.etree import ElementTree

cases = list(ElementTree.parse(sys.argv[1]).iter("testcase"))
assert any(case.find("skipped") is None for case in cases), "no test ran"
PYTHON
echo "colcon build and colcon test work."
