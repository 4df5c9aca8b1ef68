#!/usr/bin/env bash
# Installs headless Gazebo Harmonic from conda-forge into .gazebo/, for test/gazebo.
set -euo pipefail

root="$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)/.gazebo"

install() {
  local prefix="$root/$1" spec="$2" tool
  # Written last, so a broken install is redone. An environment does not survive being moved.
  local stamp="$prefix/installed" wanted="$spec in $prefix"
  if [[ -f "$stamp" && "$(<"$stamp")" == "$wanted" ]]; then
    return
  fi
  if ! tool="$(type -P micromamba || type -P mamba || type -P conda)"; then
    echo "install_gazebo.sh: put micromamba, mamba or conda on the PATH to install Gazebo" >&2
    exit 1
  fi
  echo "Installing $spec into $prefix"
  rm -rf "$prefix"
  mkdir -p "$root"
  touch "$root/COLCON_IGNORE"
  "$tool" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$spec"
  echo "$wanted" >"$stamp"
}

# The Python bindings exist only for a later Gazebo. They talk to Harmonic, but in one
# environment the two sets of message definitions clash.
install sim "libgz-sim8=8.10"
install bindings "gz-transport-python=15"
