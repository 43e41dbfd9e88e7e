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

targets = {"x86_64": ["avx512", "avx2"], "aarch64": ["neon"]}
for system, cpu in product(("linux-musl", "macos", "windows-gnu"), targets):
    common = ["-target", f"{cpu}-{system}", *setup.COMMON_FLAGS["unix"]]
    for source in Path("csrc/runtime").glob("*.c"):
        print(*common, source)
    for backend in [*targets[cpu], "portable"]:
        for source, bits in product(setup.KERNEL_SOURCES, (32, 64)):
            facts = {"unix", *setup.words_of(source)}
            flags = setup.flags_for(facts, setup.KERNEL_FLAGS, setup.BACKEND_FLAGS[backend])
            print(*common, *flags, f"-fno-inline -DFA_BACKEND={backend} -DFA_BITS={bits}", source)
END
echo "the C sources compile for musl, macOS and Windows"
