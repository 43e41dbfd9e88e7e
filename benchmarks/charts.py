"""The pictures in docs/images that come from measurements."""

import matplotlib.pyplot as plt
import numpy as np
from ops import Result, reference, ulp_errors
from page import DOCS
from peers import PEERS, with_fastact

BLUE, ORANGE, GREY = "#1f6fb5", "#d9730d", "#777777"
plt.rcParams.update({"axes.spines.top": False, "axes.spines.right": False, "font.size": 9})


def save(figure: plt.Figure, name: str) -> None:
    figure.savefig(DOCS / f"images/{name}.png", dpi=110)
    plt.close(figure)


def ratios(results: dict[str, list[Result]], name: str) -> None:
    figure, panels = plt.subplots(
        len(results), figsize=(9, 0.4 + 2.3 * len(results)), layout="constrained", squeeze=False
    )
    for (dtype, measured), (panel,) in zip(results.items(), panels, strict=True):
        ordered = sorted(measured, key=lambda result: -result.ratio)
        colours = [BLUE if result.ratio >= 1 else ORANGE for result in ordered]
        bars = panel.bar([r.op for r in ordered], [r.ratio for r in ordered], color=colours)
        panel.bar_label(bars, fmt="%.2f", fontsize=7, padding=2, bbox={"color": "white", "pad": 0})
        panel.axhline(1, color=GREY, linewidth=1, zorder=0)
        panel.set(ylabel="times as fast", xmargin=0.01, ymargin=0.12)
        panel.set_title(f"{dtype}: against the fastest of {', '.join(PEERS)}", loc="left")
        plt.setp(panel.get_xticklabels(), rotation=40, ha="right", rotation_mode="anchor")
    save(figure, name)


def throughput(by_size: dict[int, dict[str, float]]) -> None:
    figure, panel = plt.subplots(figsize=(8, 4), layout="constrained")
    for name in next(iter(by_size.values())):
        panel.loglog(
            list(by_size),
            [size / seconds[name] / 1e9 for size, seconds in by_size.items()],
            label=name,
            color={"copy": GREY, "relu6": BLUE, "gelu": ORANGE}[name.split(",")[0]],
            linestyle="--" if "," in name else "-",
        )
    panel.set(xlabel="float32 elements", ylabel="elements per nanosecond")
    panel.legend(frameon=False)
    save(figure, "throughput")


def errors() -> None:
    figure, panels = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained", sharey=True)
    for panel, op, span in zip(panels, ("gelu", "sigmoid"), ((-12, 6), (-30, 20)), strict=True):
        x = np.linspace(*span, 1_000_000, dtype=np.float32).reshape(200, -1)
        exact = reference.exact_values(reference.BY_NAME[op].value, x)
        for name, contestant in {**PEERS, "fastact": with_fastact}.items():
            y = np.array(contestant(op, x, np.empty_like(x))())
            style = {"color": "black", "linewidth": 2} if name == "fastact" else {"linewidth": 1}
            panel.semilogy(x.mean(1), ulp_errors(y, exact).max(1), label=name, **style)
        panel.axhline(4, color=GREY, linestyle=":", label="fastact's bound")
        panel.set(title=op, xlabel="x", ylim=(0.3, 1e8))
    panels[0].set_ylabel("worst float32 error, ULP")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    save(figure, "errors")
