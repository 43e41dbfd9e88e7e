#!/usr/bin/env bash
# test_in_venv.sh PYTHON REQUIREMENTS [PYTEST OPTIONS]: runs the tests in a throwaway venv.
# "." among the requirements builds the checkout, under gcc's sanitizers if SANITIZE names some.
# The `python` on PATH lends its pip, which must know --group. make puts such a one first.
set -euo pipefail
interpreter=$1 requirements=$2
shift 2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# A copy, so that no object file is shared with a build that had other flags.
tar -c --exclude={'*.so','*.egg-info',__pycache__} README.md CHANGELOG.md pyproject.toml setup.py \
    csrc docs examples src tests tools | tar -x -C "$scratch"
"$interpreter" -m venv --without-pip "$scratch/venv"
cd "$scratch"
if [ -n "${SANITIZE:-}" ]; then
    export LDFLAGS="-fsanitize=$SANITIZE"
    export CFLAGS="$LDFLAGS -fno-sanitize-recover=all -fno-sanitize-address-use-after-scope -fno-inline"
    # These must follow setup.py's flags. They cut the compile time to less than half.
    printf '#!/bin/sh\nexec gcc "$@" -O1 -fno-schedule-insns\n' >cc
    chmod +x cc
    export CC=$scratch/cc
fi
set -f
python -m pip --python venv install --quiet --no-compile --group test $requirements

case ${SANITIZE:-} in
address*)
    export LD_PRELOAD="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so)"
    export ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:malloc_context_size=2
    export PYTHONMALLOC=malloc
    ;;
thread)
    export LD_PRELOAD=$(gcc -print-file-name=libtsan.so) OPENBLAS_NUM_THREADS=1
    export TSAN_OPTIONS=halt_on_error=1:die_after_fork=0:report_thread_leaks=0
    ;;
esac
venv/bin/python -m pytest -q -n auto "$@"
