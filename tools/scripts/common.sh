# shellcheck shell=bash
# Shared by the scripts here. Sourcing it moves to the root of the tree.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

# shellcheck disable=SC2034 # the scripts use it
build_packages=(gcc libc6-dev cmake ninja-build libcpuinfo-dev libpthreadpool-dev libnanopb-dev libcjson-dev libstb-dev
  libpng-dev libjpeg-dev libexif-dev libzip-dev libsndfile1-dev libmpg123-dev libsamplerate0-dev python3-dev)
peer_packages=(libxnnpack-dev libdnnl-dev)

heading() { printf '\n== %s\n' "$*"; }

fail() {
  echo "$0: $*" >&2
  exit 1
}

# expect PATTERN COMMAND... fails unless the command succeeds and prints a match.
expect() {
  local pattern=$1 output
  shift
  output=$("$@") || fail "$* failed: $output"
  grep -qE -- "$pattern" <<<"$output" || fail "$* printed no \"$pattern\": $output"
  echo "ok: ${*##*/}"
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

# need_python PACKAGE... installs them from PyPI into build/venv, unless they are there.
venv=$PWD/build/venv
need_python() {
  local stamp
  stamp=$venv/has-$(cksum <<<"$*" | cut -d' ' -f1)
  [[ -e $stamp ]] && return
  need_packages python3-venv
  echo "Installing into $venv: $*"
  /usr/bin/python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet 'numpy<2.2' "$@"
  touch "$stamp"
}

# Those of tests/runtimes/package_programs.py. Of silero-vad it needs only the model, and not PyTorch.
need_switched_packages() {
  need_python 'onnxruntime==1.*' 'onnx==1.22.*' fastembed==0.10.1 onnx-asr==0.12.0 nudenet==3.4.2 piper-tts==1.8.0 \
    sherpa-onnx==2.0.4 pymicro-wakeword==2.5.0 pyopen-wakeword==1.1.0
  "$venv/bin/pip" install --quiet --no-deps silero-vad==6.3
}

# want_from_conda NAME PACKAGE installs it from conda-forge into build/NAME, if micromamba is there to do that.
want_from_conda() {
  [[ ! -d build/$1/conda-meta ]] && command -v micromamba >/dev/null || return 0
  micromamba create --quiet --yes --prefix "$PWD/build/$1" -c conda-forge "$2"
}

# build PRESET [TARGET...] builds into build/PRESET.
build() {
  local preset=$1
  shift
  heading "Building ($preset)"
  cmake --preset "$preset" --log-level=WARNING >/dev/null
  # On a terminal, Ninja keeps its progress to one line.
  if [[ -t 1 ]]; then ninja -C "build/$preset" "$@"; else ninja -C "build/$preset" --quiet "$@"; fi
}

# build_commit COMMIT FOLDER [CMAKE OPTION...] builds that commit's library, plugins and command in FOLDER/build, once.
build_commit() {
  local root=$2
  [[ -e $root/complete ]] && return
  heading "Building $1"
  rm -rf "$root"
  mkdir -p "$root"
  git archive "$1" | tar -x -C "$root"
  cmake -S "$root" -B "$root/build" -G Ninja -DKERN_BUILD_TESTS=OFF -DKERN_BUILD_PEERS=OFF "${@:3}" \
    --log-level=WARNING >/dev/null
  ninja -C "$root/build" --quiet
  touch "$root/complete"
}

# run_tests PRESET [CTEST OPTION...]
run_tests() {
  local preset=$1
  shift
  ctest --test-dir "build/$preset" -j "$(nproc)" --output-on-failure --no-tests=error "$@" | grep -vE '^( *Start |Internal ctest)'
}
