# shellcheck shell=bash
# Shared by the scripts here. Sourcing it moves to the root of the tree.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# shellcheck disable=SC2034 # the scripts use it
build_packages=(gcc libc6-dev cmake ninja-build libcpuinfo-dev libpthreadpool-dev libcjson-dev)
peer_packages=(libxnnpack-dev libdnnl-dev)

heading() { printf '\n== %s\n' "$*"; }

fail() {
  echo "$0: $*" >&2
  exit 1
}

# Installs those of the packages that are missing, and says so. Returns 1 if that cannot be done.
try_packages() {
  local missing=() package as_root=()
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu; assuming that you have the likes of: $*"
    return
  fi
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing missing packages: ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq &&
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

need_packages() { try_packages "$@" || fail "these packages are needed, and could not be installed: $*"; }

# Some systems package no peers; kern needs none.
want_peers() {
  local package
  for package in "${peer_packages[@]}"; do
    try_packages "$package" || echo "Going on without $package."
  done
}

# build PRESET [TARGET...] builds into build/PRESET.
build() {
  local preset=$1
  shift
  heading "Building ($preset)"
  cmake --preset "$preset" --log-level=WARNING >/dev/null
  ninja -C "build/$preset" --quiet "$@"
}

# run_tests PRESET [CTEST OPTION...]
run_tests() {
  local preset=$1
  shift
  ctest --test-dir "build/$preset" -j "$(nproc)" --output-on-failure --no-tests=error "$@" | grep -vE '^( *Start |Internal ctest)'
}
