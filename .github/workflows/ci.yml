name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  wheels:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: |
            3.10
            3.12
            3.15
      - run: .ci/run

  ros:
    runs-on: ubuntu-24.04
    container: ros:${{ matrix.distro }}
    strategy:
      fail-fast: false
      matrix:
        distro: [humble, jazzy, kilted]
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
        with:
          path: src/fit_tracking
      - name: Install the dependencies
        run: |
          source "/opt/ros/${{ matrix.distro }}/setup.bash"
          apt-get update
          rosdep update
          rosdep install --from-paths src --ignore-src -y
          FIT_TRACKING_VENV=/opt/numba src/fit_tracking/scripts/install plots train test
      - name: Build, and run the tests with the launch tests
        run: |
          source "/opt/ros/${{ matrix.distro }}/setup.bash"
          colcon build
          source /opt/numba/bin/activate
          colcon test --return-code-on-test-failure --event-handlers console_direct+
