name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    container:
      image: debian:12
      options: --security-opt seccomp=unconfined # ThreadSanitizer needs address randomisation switched off
    steps:
      - name: Install git, so that the checkout has its history
        run: apt-get update && apt-get install -y --no-install-recommends git ca-certificates
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the tests build past releases
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run

  wheel:
    strategy:
      matrix:
        runner: [ubuntu-latest, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 20
    container:
      image: debian:12
    steps:
      - uses: actions/checkout@v4
      - name: Build the manylinux wheel
        run: tools/scripts/wheel dist
      - name: Run a model from it, outside the checkout
        run: |
          python3 -m venv /tmp/user
          /tmp/user/bin/pip install dist/*.whl
          cd /tmp
          fixture=$GITHUB_WORKSPACE/tests/core/model/fixtures/onnx-f32
          user/bin/kern run "$fixture/model.onnx" "$fixture/input.npy"
          user/bin/kern check --cases 20
          user/bin/python -c 'import libkern; assert libkern.isa() != "scalar"'
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ runner.arch }}
          path: dist/*.whl
