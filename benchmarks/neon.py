"""Estimate the NEON kernels' speed with llvm-mca, from the aarch64 wheel's object code.

For each op this follows the path that ordinary float32 values take through the loop.
"""

import os
import re
import subprocess
from collections import deque
from itertools import product
from pathlib import Path

from page import replace_section, table

OPS = (
    "relu6 exp log tanh sigmoid silu gelu gelu_tanh elu softplus mish erf erfc log1p sin tan asin "
    "atan sinh sqrt rsqrt"
)
CORES = ["cortex-a55", "neoverse-n1", "neoverse-v2"]
# For those in cubic pieces, an instruction that only the loop with their symmetry has.
ON_CUBICS = {"gelu": "fmax", "softplus": "fmax", "erfc": "fsub"}
LANES = 16
JUMP = re.compile(r"(b|b\.\w+|cbn?z|tbn?z)\t.*?([0-9a-f]+)$")
Listing = dict[int, str]


def disassemble(built: Path, function: str) -> Listing:
    command = ["aarch64-linux-gnu-objdump", f"--disassemble={function}", "--no-show-raw-insn"]
    text = subprocess.check_output([*command, built], text=True)
    lines = re.findall(r"(?m)^ +([0-9a-f]+):\t(.*)", text)
    return {int(address, 16): re.sub(r"\s*(<.*|//.*)", "", line) for address, line in lines}


def successors(code: Listing, address: int) -> list[int]:
    jump = JUMP.match(code[address])
    onward = [] if code[address].startswith(("ret", "b\t")) else [address + 4]
    return [to for to in onward + ([int(jump[2], 16)] if jump else []) if to in code]


def shortest_way(code: Listing, start: int, goal: int) -> list[str]:
    paths, queue = {}, deque([(start, [])])
    while queue and goal not in paths:
        address, path = queue.popleft()
        for to in successors(code, address):
            if to not in paths:
                paths[to] = [*path, code[address]]
                queue.append((to, paths[to]))
    return paths.get(goal, [])


def places_of(code: Listing, instruction: str) -> list[int]:
    return [address for address, line in code.items() if line.startswith(instruction)]


def count(body: list[str], pattern: str) -> int:
    return sum(bool(re.match(pattern, line)) for line in body)


def hot_loop(built: Path, op: str) -> list[str]:
    """Ordinary values take the shortest way round that passes the marker instructions."""
    if op in ON_CUBICS:
        code = disassemble(built / "cubics.o", "fa_from_cubics_neon_32")
        pairs = product(places_of(code, ON_CUBICS[op]), places_of(code, "fmin"))
        halves = ((shortest_way(code, a, b), shortest_way(code, b, a)) for a, b in pairs)
        cycles = [there + back for there, back in halves if there and back]
    else:
        code = disassemble(built / "kernels.o", f"{op.removesuffix('_tanh')}_kernel")
        marker = {"relu6": "fmin", "sqrt": "fmls"}.get(op, "fml")
        cycles = [shortest_way(code, at, at) for at in places_of(code, marker)]
    return min(filter(None, cycles), key=len)


def cycles_per_element(body: list[str], core: str) -> float:
    source = "\n".join(
        re.sub(r"^((b\.?\w*|cbn?z|tbn?z|adrp)\t(.*, )?)[0-9a-f]+$", r"\1.", line) for line in body
    )
    command = [os.environ.get("LLVM_MCA", "llvm-mca-19"), "-mtriple=aarch64", f"-mcpu={core}"]
    report = subprocess.check_output([*command, "-iterations=200"], input=source, text=True)
    return int(report.partition("Total Cycles:")[2].split()[0]) / 200 / LANES


def row(built: Path, op: str) -> list[object]:
    body = hot_loop(built, op)
    estimates = (f"{cycles_per_element(body, core):.2f}" for core in CORES)
    return [op, len(body), count(body, r"st.*\[sp"), *estimates]


if __name__ == "__main__":
    (built,) = Path("build/aarch64/source/build").glob("objects/*/neon_32/csrc/elementwise")
    header = ["Op", "Instructions", "Stores to the stack", *CORES]
    replace_section("neon", table(header, [row(built, op) for op in OPS.split()]))
