name: wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheels:
    name: ${{ matrix.build }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 180
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, build: "*-manylinux_x86_64" }
          - { runner: ubuntu-24.04, build: "*-musllinux_x86_64" }
          - { runner: ubuntu-24.04-arm, build: "*-manylinux_aarch64" }
          - { runner: ubuntu-24.04-arm, build: "*-musllinux_aarch64" }
          - { runner: macos-15, build: "*-macosx_arm64" }
          - { runner: macos-15-intel, build: "*-macosx_x86_64" }
          - { runner: windows-2022, build: "*-win_amd64" }
          - { runner: windows-11-arm, build: "*-win_arm64" }
    steps:
      - uses: actions/checkout@v4
      - run: pipx run "cibuildwheel>=4.4,<5"
        env:
          CIBW_BUILD: cp3${{ matrix.build }}
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ strategy.job-index }}
          path: wheelhouse/*.whl

  # The runners' cores are new. This shows that the wheel needs no more than Armv8.0.
  emulated:
    name: aarch64 on an emulated Cortex-A53
    needs: wheels
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - uses: docker/setup-qemu-action@v3
        with:
          platforms: arm64
      - run: >
          docker run --platform linux/arm64 --env QEMU_CPU=cortex-a53 --volume "$PWD:/project"
          --workdir /project python:3.11-slim sh -ec '
          pip install --upgrade pip;
          pip install --group test dist/*-cp311-cp311-manylinux*aarch64.whl;
          pytest -n auto --quick --backend neon
          tests/test_accuracy.py tests/test_lanes.py tests/test_rows.py tests/test_same_bits.py'

  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: pipx run build --sdist
      - name: The tag names this version
        if: github.ref_type == 'tag'
        run: test -f "dist/fastact-${GITHUB_REF_NAME#v}.tar.gz"
      - uses: actions/upload-artifact@v4
        with:
          name: sdist
          path: dist/*.tar.gz

  release:
    if: github.ref_type == 'tag'
    needs: [wheels, emulated, sdist]
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - uses: pypa/gh-action-pypi-publish@release/v1
