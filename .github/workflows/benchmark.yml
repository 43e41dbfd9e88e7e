name: benchmark on Arm

on:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  benchmark:
    runs-on: ubuntu-24.04-arm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: make test benchmark
        env:
          # torch without CUDA
          PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
      - run: cat docs/{performance,measurements}.md >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        with:
          name: performance
          path: docs
