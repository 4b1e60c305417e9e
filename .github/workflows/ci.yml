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
      - uses: actions/checkout@v4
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
      - uses: actions/checkout@v4
        with:
          path: src/fit_tracking
      - name: Install the dependencies
        run: |
          apt-get update
          apt-get install -y python3-venv
          rosdep update
          rosdep install --from-paths src --ignore-src -y
          python3 -m venv --system-site-packages /opt/numba
          numpy=$(python3 -c 'import numpy; print(numpy.__version__)')
          /opt/numba/bin/pip install numba rosbags tqdm hypothesis psutil matplotlib scikit-learn "pytest<9" "numpy==$numpy"
      - name: Build, and run the tests with the launch tests
        run: |
          source "/opt/ros/${{ matrix.distro }}/setup.bash"
          colcon build
          source /opt/numba/bin/activate
          colcon test --return-code-on-test-failure --event-handlers console_direct+
