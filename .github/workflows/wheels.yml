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
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, build: "*-manylinux_x86_64" }
          - { runner: ubuntu-24.04, build: "*-musllinux_x86_64" }
          - { runner: ubuntu-24.04, build: "*-manylinux_aarch64" }
          - { runner: ubuntu-24.04, build: "*-musllinux_aarch64" }
          - { runner: macos-15, build: "*-macosx_arm64" }
          - { runner: macos-15-intel, build: "*-macosx_x86_64" }
          - { runner: windows-2022, build: "*-win_amd64" }
    steps:
      - uses: actions/checkout@v4
      - uses: docker/setup-qemu-action@v3
        if: endsWith(matrix.build, 'aarch64')
        with:
          platforms: arm64
      - run: pipx run "cibuildwheel>=4.4,<5"
        env:
          CIBW_BUILD: cp3${{ matrix.build }}
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ strategy.job-index }}
          path: wheelhouse/*.whl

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
    needs: [wheels, sdist]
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
