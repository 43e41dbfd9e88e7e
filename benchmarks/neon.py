"""Estimate the NEON kernels' speed with llvm-mca, from the aarch64 wheel's object code.

For each op this follows the path that ordinary float32 values take through the loop.
"""

import os
import re
import subprocess
from pathlib import Path

from page import replace_section, table

OPS = "relu6 exp log tanh sigmoid silu elu softplus mish erf erfc log1p sin tan asin atan sinh"
CORES = ["neoverse-n1", "neoverse-v2"]
LANES = 16
Listing = dict[int, str]


def disassemble(op: str) -> Listing:
    (built,) = Path("build/aarch64/source/build").glob("temp*/neon_32/csrc/kernels.o")
    command = ["aarch64-linux-gnu-objdump", f"--disassemble={op}_kernel", "--no-show-raw-insn"]
    text = subprocess.check_output([*command, built], text=True)
    lines = re.findall(r"(?m)^ +([0-9a-f]+):\t(.*)", text)
    return {int(address, 16): re.sub(r"\s*(<.*|//.*)", "", line) for address, line in lines}


def loops(code: Listing, path: list[int]) -> list[list[int]]:
    """The cycles that continue `path` and take one jump at most."""
    found = []
    while path[-1] in code and not code[path[-1]].startswith("ret"):
        if jump := re.match(r"(b|b\.\w+|cbn?z|tbn?z)\t.*?([0-9a-f]+)$", code[path[-1]]):
            if int(jump[2], 16) == path[0]:
                found.append(path.copy())
            if jump[1] == "b":
                break
        path = [*path, path[-1] + 4]
    return found


def hot_loop(code: Listing) -> list[str]:
    """The compiler lays the likely path out straight, and ahead of the others."""
    for start in code:
        for cycle in loops(code, [start]):
            body = [code[address] for address in cycle]
            if any(line.startswith("f") for line in body) and any(
                line.startswith("st") for line in body
            ):
                return body
    raise ValueError("found no straight loop")


def cycles_per_element(body: list[str], core: str) -> float:
    source = "\n".join(
        re.sub(r"^((b\.?\w*|cbn?z|tbn?z|adrp)\t(.*, )?)[0-9a-f]+$", r"\1.", line) for line in body
    )
    command = [os.environ.get("LLVM_MCA", "llvm-mca-19"), "-mtriple=aarch64", f"-mcpu={core}"]
    report = subprocess.check_output([*command, "-iterations=200"], input=source, text=True)
    return int(report.partition("Total Cycles:")[2].split()[0]) / 200 / LANES


def row(op: str) -> list[object]:
    body = hot_loop(disassemble(op))
    calls = sum(line.startswith(("bl\t", "blr\t")) for line in body)
    spills = sum(line.startswith("st") and "[sp" in line for line in body)
    return [
        op,
        len(body),
        calls,
        spills,
        *(f"{cycles_per_element(body, core):.2f}" for core in CORES),
    ]


if __name__ == "__main__":
    header = ["Op", "Instructions", "Calls", "Stores to the stack", *CORES]
    replace_section("neon", table(header, [row(op) for op in OPS.split()]))
