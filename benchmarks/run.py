"""Measure everything, and redraw docs/performance.md (`make benchmark`). Run nothing meanwhile."""

import os
import platform
import subprocess
from functools import partial
from importlib.metadata import version
from typing import Any

import calls
import charts
import fused
import layers
import numpy as np
import ops
import rows
import scaling
import special
import training
from page import replace_section, table, times
from peers import PEERS, with_fastact

import fastact

Target = tuple[str, str, str, bool]  # the work, the target, the measurement, and whether it is met


def none_slower(
    ratios: dict[str, float], floors: dict[str, float] | None = None
) -> tuple[str, bool]:
    slower = ", ".join(
        f"{name} {ratio:.2f}x"
        for name, ratio in ratios.items()
        if round(ratio, 2) < (floors or {}).get(name, 1)
    )
    return (
        f"short on {slower}" if slower else f"the lowest is {min(ratios.values()):.2f}x",
        not slower,
    )


def describe_machine() -> None:
    cpu = subprocess.check_output(["lscpu"], text=True).partition("Model name:")[2].splitlines()[0]
    libraries = "numpy scipy torch onnxruntime jax openvino ai-edge-litert".split()
    peers = ", ".join(f"{name} {version(name)}" for name in libraries)
    peers += ", {} {}".format(*platform.libc_ver())
    machine = f"{cpu.strip()}, {os.cpu_count()} cores, back end `{fastact.backend()}`"
    replace_section("machine", f"Measured on {machine}.\nPeers: {peers}.")


def op_by_op() -> list[Target]:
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

    count, targets = len(ops.COMPUTED), []
    for work, measured, goal, least, floors in (
        (
            "float32, 19 computed ops",
            results["float32"][:count],
            1.5,
            "both gelus 0.75x, no other slower",
            {"gelu": 0.75, "gelu_tanh": 0.75},
        ),
        (
            "float32, 9 cheap ops",
            results["float32"][count:],
            1.1,
            "sqrt and rsqrt 0.8x, the others 0.95x",
            dict.fromkeys(ops.CHEAP, 0.95) | {"sqrt": 0.8, "rsqrt": 0.8},
        ),
        ("float64, 19 computed ops", results["float64"], 2.2, "none slower", {}),
        ("float16, all 28 ops", results["float16"], 2.2, "none slower", {}),
        ("bfloat16, all 28 ops", results["bfloat16"], 2.2, "none slower", {}),
    ):
        mean = ops.geometric_mean(measured)
        targets.append((work, f"geometric mean {goal}x", f"{mean:.2f}x", mean >= goal))
        targets.append(("", least, *none_slower({r.op: r.ratio for r in measured}, floors)))
    return targets


def whole_layers() -> list[Target]:
    measured = {layer.name: layers.measure(layer) for layer in layers.layers()}
    ratios = {name: ns["torch"] / ns["fastact"] for name, ns in measured.items()}
    columns = ["fastact", "torch", "JAX"]
    rows = [
        [name, times(ratios[name]), *(f"{ns[c]:.2f}" if c in ns else "" for c in columns)]
        for name, ns in measured.items()
    ]
    replace_section("layers", table(["Work", "Ratio to torch", *columns], rows))
    return [
        ("Layers, gradients, views and other ops", "none slower than torch", *none_slower(ratios))
    ]


def unusual_values() -> list[Target]:
    slowdowns = {
        op: scaling.unusual_values(partial(with_fastact, op), ops.ordinary_input(op, np.float32))
        for op in ops.COMPUTED + ops.CHEAP
    }
    worst = {kind: max((s[kind], op) for op, s in slowdowns.items()) for kind in slowdowns["exp"]}
    masks = scaling.masked_softmax()
    rows: list[list[Any]] = [[kind, op, f"{ratio:.2f}x"] for kind, (ratio, op) in worst.items()]
    rows += [[f"Mask: {kind}", "softmax", f"{ratio:.2f}x"] for kind, ratio in masks.items()]
    replace_section("unusual", table(["Input", "The op that suffers most", "Its time"], rows))
    (slowest, op), masked = max(worst.values()), max(masks.values())
    return [
        (
            "Wide, zero, -100 or NaN input",
            "at most 3x the time",
            f"{slowest:.2f}x ({op})",
            slowest <= 3,
        ),
        ("Masked softmax", "at most 1.3x the time", f"{masked:.2f}x", masked <= 1.3),
    ]


def sizes_and_threads() -> list[Target]:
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
        ("relu6 on 128 MB", "0.9x `np.copyto`", f"{copy:.2f}x", copy >= 0.9),
        ('`add(x, bias, "relu")` on 128 MB', "1.4x the two passes", f"{gain:.2f}x", gain >= 1.4),
        ("Two threads, gelu of 10^7", "1.7x one thread", f"{gelu:.2f}x", gelu >= 1.7),
        (
            "",
            "at no size slower",
            f"the lowest is {gains[lowest]:.2f}x ({lowest})",
            gains[lowest] >= 0.995,
        ),
        ("", "a gain right after a matmul", f"{after:.2f}x", after > 1),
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
    targets = [*op_by_op(), *whole_layers(), *unusual_values(), *sizes_and_threads()]
    lines = [[*cells, "yes" if met else "**no**"] for *cells, met in targets]
    replace_section("targets", table(["Work", "Target", "Measured", "Met"], lines))
