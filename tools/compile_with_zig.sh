#!/usr/bin/env bash
# Compiles the C sources, with setup.py's flags, for the systems that cannot be run here.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

compile="python -m ziglang cc -c -o $scratch/discarded.o $WARNINGS"
python - <<'END' | xargs -P "$(nproc)" -L 1 $compile
from itertools import product
from pathlib import Path

import setup

for system in ("linux-musl", "macos", "windows-gnu"):
    for cpu in ("x86_64",) if system == "windows-gnu" else ("x86_64", "aarch64"):
        common = ["-target", f"{cpu}-{system}", *setup.COMMON_FLAGS["unix"]]
        for source in Path("csrc/runtime").glob("*.c"):
            print(*common, source)
        for backend in setup.backends_for(cpu):
            flags = [*common, *setup.KERNEL_FLAGS["unix"], *setup.BACKEND_FLAGS[backend]["unix"]]
            for source, bits in product(setup.KERNEL_SOURCES, (32, 64)):
                print(*flags, f"-fno-inline -DFA_BACKEND={backend} -DFA_BITS={bits}", source)
END
echo "the C sources compile for musl, macOS and Windows"
