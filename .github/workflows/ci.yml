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
