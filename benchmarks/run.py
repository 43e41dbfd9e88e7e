"""Measure everything, and rewrite the pages on speed (`make benchmark`). Run nothing meanwhile."""

import os
import platform
import subprocess
from functools import partial
from importlib.metadata import version
from statistics import geometric_mean
from typing import Any

import calls
import charts
import edge
import fused
import layers
import numpy as np
import ops
import reductions
import rows
import scaling
import special
import training
import undecorated
from page import replace_section, table, times
from peers import PEERS, with_fastact

import fastact

Summary = list[tuple[str, str]]  # some work, and its figure


def describe_machine() -> None:
    cpu = subprocess.check_output(["lscpu"], text=True).partition("Model name:")[2].splitlines()[0]
    libraries = "numpy scipy torch onnxruntime jax openvino ai-edge-litert".split()
    peers = ", ".join(f"{name} {version(name)}" for name in libraries)
    peers += ", {} {}".format(*platform.libc_ver())
    machine = f"{cpu.strip()}, {os.cpu_count()} cores, back end `{fastact.backend()}`"
    replace_section("machine", f"Measured on {machine}.\nPeers: {peers}.")


def op_by_op() -> None:
    results: dict[str, list[ops.Result]] = {}
    for dtype in ("float32", "float64", "float16", "bfloat16"):
        names = ops.COMPUTED + ([] if dtype == "float64" else ops.CHEAP)
        results[dtype] = [ops.measure(op, np.dtype(dtype)) for op in names]
        columns = [
            "fastact",
            *(p for p in PEERS if any(p in r.errors for r in results[dtype])),
            *ops.OTHER_BACKENDS,
        ]
        rows = [
            [r.op, times(r.ratio)]
            + [
                f"{r.nanoseconds[c]:.2f} ({r.errors[c]:.2g})" if c in r.errors else ""
                for c in columns
            ]
            for r in results[dtype]
        ]
        replace_section(dtype, table(["Op", "Ratio", *columns], rows))
    charts.ratios({"float32": results["float32"]}, "float32")
    charts.ratios(results, "ratios")
    headline(results)


def headline(results: dict[str, list[ops.Result]]) -> None:
    count = len(ops.COMPUTED)
    groups = {
        "float32, 19 computed ops": results["float32"][:count],
        "float32, 9 cheap ops": results["float32"][count:],
        "float64, 19 computed ops": results["float64"],
        "float16, all 28 ops": results["float16"],
        "bfloat16, all 28 ops": results["bfloat16"],
    }
    columns = {
        "The fastest peer": lambda r: r.ratio,
        "NumPy and SciPy": lambda r: r.nanoseconds["NumPy"] / r.nanoseconds["fastact"],
    }
    if "avx2" in ops.OTHER_BACKENDS:
        columns["The fastest peer, if fastact keeps to `avx2`"] = lambda r: (
            r.nanoseconds[r.rival] / r.nanoseconds["avx2"]
        )
    rows = [
        [work, *(times(geometric_mean(map(ratio, group))) for ratio in columns.values())]
        for work, group in groups.items()
    ]
    cached = geometric_mean(map(ops.ratio_in_cache, results["float32"][:count]))
    rows.insert(
        1, ["The same within the second-level cache", times(cached), *[""] * (len(columns) - 1)]
    )
    replace_section("headline", table(["Against", *columns], rows))


def whole_layers() -> None:
    measured = {layer.name: layers.measure(layer) for layer in layers.layers()}
    ratios = {name: ns["torch"] / ns["fastact"] for name, ns in measured.items()}
    columns = ["fastact", "torch", "JAX"]
    rows = [
        [name, times(ratios[name]), *(f"{ns[c]:.2f}" if c in ns else "" for c in columns)]
        for name, ns in measured.items()
    ]
    replace_section("layers", table(["Work", "Ratio to torch", *columns], rows))


def unusual_values() -> None:
    slowdowns = {
        op: scaling.unusual_values(partial(with_fastact, op), ops.ordinary_input(op, np.float32))
        for op in ops.COMPUTED + ops.CHEAP
    }
    worst = {kind: max((s[kind], op) for op, s in slowdowns.items()) for kind in slowdowns["exp"]}
    masks = scaling.masked_softmax()
    rows: list[list[Any]] = [[kind, op, f"{ratio:.2f}x"] for kind, (ratio, op) in worst.items()]
    rows += [[f"Mask: {kind}", "softmax", f"{ratio:.2f}x"] for kind, ratio in masks.items()]
    replace_section("unusual", table(["Input", "The op that suffers most", "Its time"], rows))


def sizes_and_threads() -> Summary:
    large = scaling.beyond_the_cache()
    by_size = {size: scaling.by_size(size) for size in scaling.SIZES}
    charts.throughput(by_size)
    gains = {
        f"{op} of {size:,}": seconds[op] / seconds[f"{op}, two threads"]
        for size, seconds in by_size.items()
        for op in ("relu6", "gelu")
    }
    copy = large["copy"] / large["relu6"]
    gain = min(large["our two passes"], large["NumPy's two passes"]) / large["fused"]
    gelu, after = gains["gelu of 10,000,000"], scaling.after_a_matmul()
    lowest = min(gains, key=gains.__getitem__)
    return [
        ("relu6 on 128 MB", f"{copy:.2f}x `np.copyto`"),
        ('`add(x, bias, "relu")` on 128 MB', f"{gain:.2f}x the two separate passes"),
        ("gelu of 10^7 values on two threads", f"{gelu:.2f}x one thread"),
        ("gelu on two threads, right after a matmul", f"{after:.2f}x one thread"),
        ("The least gain from two threads", f"{gains[lowest]:.2f}x ({lowest})"),
        (
            "Noise: the least gain of a gelu of 10,000 raced against itself",
            f"{scaling.least_gain_over_itself(len(gains)):.2f}x",
        ),
    ]


def memory() -> None:
    small, large = scaling.extra_memory(1000), scaling.extra_memory(10_000)
    rows = [[name, small[name], large[name]] for name in small]
    replace_section("memory", table(["In place", "On 4 MB", "On 40 MB"], rows))


if __name__ == "__main__":
    describe_machine()
    charts.errors()
    memory()
    calls.record()
    rows.record()
    training.record()
    special.record()
    fused.record()
    undecorated.record()
    reductions.record()
    edge.record()
    op_by_op()
    whole_layers()
    unusual_values()
    replace_section("scaling", table(["Work", "Measured"], sizes_and_threads()))
