"""Write docs/api.md, its gallery, and the table in docs/dialects.md (`make docs`)."""

import inspect
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import fastact
import fastact.onnx
from fastact._functions.docs import KEYWORDS, PARAGRAPHS, RETURNS
from fastact._registry import DIALECTS
from fastact._registry.meanings import OWN, REQUIRED, ByShape, Composite, Meaning

DOCS = Path(__file__).parents[1] / "docs"
SECTIONS = {  # each with its modules
    "Rectifiers, clamps and shrinks": "piecewise",
    "The sigmoid family, and gelu": "logistic gaussian",
    "Exponentials and logarithms": "exponential",
    "Circular and hyperbolic functions": "trigonometric hyperbolic",
    "Arithmetic": "arithmetic",
    "Row ops": "softmax norms",
    "Ops with an activation": "binary gated",
    "Your own functions": "fused stop",
    "SciPy's names": "special",
    "Registry": "__init__ activation",
    "Runtime": "_runtime",
    "ONNX": "_export _evaluator",
}
GALLERY = """relu relu6 hard_tanh leaky_relu thresholded_relu hard_shrink soft_shrink hard_sigmoid
hard_swish sigmoid log_sigmoid tanh silu gelu softplus mish elu selu softsign tanh_shrink""".split()
INTRODUCTION = """# API reference

<!-- Generated from the docstrings by `make docs`. -->

![Twenty activations and their derivatives](images/gallery.png)

[Calls](calls.md) describes `x`, `out`, `where` and `dtype`, for the functions that take
them. The examples assume `import fastact` and `import numpy as np`.
"""


def signature(function: Callable[..., Any]) -> str:
    declared = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in declared.parameters.values() if p.name != "self"]
    return str(declared.replace(parameters=bare, return_annotation=declared.empty))


def entry(name: str, thing: Any) -> Iterator[str]:
    text = inspect.getdoc(thing) or ""
    for shared in (PARAGRAPHS["$x"], *KEYWORDS.values(), RETURNS):
        text = text.replace(shared.removeprefix("Parameters\n----------\n"), "")
    summary, *rest = re.split(r"(?m)^(\w+)\n-+\n", text)
    parts = dict(zip(rest[::2], rest[1::2], strict=True))
    yield f"### `{name}{'' if inspect.isclass(thing) else signature(thing)}`"
    yield re.sub(r"(?<!`)\*(?!.*``)", r"\\*", summary.strip())
    described = re.findall(
        r"(?m)^(\S[^:\n]*?)(?: :.*)?\n((?:    .*\n)+)", parts.get("Parameters", "")
    )
    yield "\n".join(f"- `{key}`: {' '.join(words.split())}" for key, words in described)
    yield f"```pycon\n{parts['Examples'].strip()}\n```" if "Examples" in parts else ""


def gradient_entries() -> Iterator[str]:
    """They differ only in their arguments and results, so one table serves."""
    yield (inspect.getdoc(fastact.grad) or "").removeprefix("Gradients: ")
    yield "[Calls](calls.md#gradients) has examples, and the value at each kink."
    rows = ["| Function | Returns the gradient for |", "| --- | --- |"]
    for name in fastact.grad.__all__:
        function = getattr(fastact.grad, name)
        operands = [[*function._op.operands][k] for k in function._op.gradients_of]
        rows.append(f"| `grad.{name}{signature(function)}` | {', '.join(operands)} |")
    yield "\n".join(rows)


def api_page() -> str:
    public = {name: getattr(fastact, name) for name in fastact.__all__}
    del public["grad"], public["special"]
    public |= {f"special.{n}": getattr(fastact.special, n) for n in fastact.special.__all__}
    public["Activation.backward"] = fastact.Activation.backward
    public |= {f"onnx.{name}": getattr(fastact.onnx, name) for name in fastact.onnx.__all__}
    blocks = [INTRODUCTION.strip()]
    for title, modules in SECTIONS.items():
        blocks.append(f"## {title}")
        for name, thing in sorted(public.items()):
            code = (
                thing.backward if inspect.isclass(thing) else getattr(thing, "_declaration", thing)
            )
            if Path(code.__code__.co_filename).stem in modules.split():
                blocks += entry(name, thing)
    blocks += ["## Gradients", *gradient_entries()]
    return "\n\n".join(filter(None, blocks)) + "\n"


def spelling(name: str, meaning: Meaning, parameters: dict[str, Any], op: str) -> str:
    """Their name and parameters, with a default only where it is not ours."""
    ours = OWN[op].defaults
    differing = [
        value
        for key, value in parameters.items()
        if key in ours and np.isscalar(value) and value != ours[key]
    ]
    listed = [
        f"{key}={default!r}" if default in differing else key
        for key, default in meaning.defaults.items()
        if key != "inplace"
    ]
    return f"`{name}({', '.join(listed)})`" if listed else f"`{name}`"


def dialect_table() -> str:
    cells: dict[str, dict[str, list[str]]] = {op: {d: [] for d in DIALECTS} for op in OWN}
    for dialect, meanings in DIALECTS.items():
        for name, meaning in meanings.items():
            given = {k: 2 if v is REQUIRED else v for k, v in meaning.defaults.items()}
            meant = meaning.translate(**given)
            meant = getattr(meant, "exported_as", None) or meant
            if isinstance(meant, Composite):
                continue
            op, parameters = meant.own if isinstance(meant, ByShape) else meant
            same = meaning is OWN.get(name)
            cells[op][dialect].append("same" if same else spelling(name, meaning, parameters, op))
    rows = [["fastact", *DIALECTS], ["---"] * (1 + len(DIALECTS))]
    for op in sorted(OWN):
        rows.append([spelling(op, OWN[op], {}, op), *map(", ".join, cells[op].values())])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def pages() -> dict[Path, str]:
    prose = (DOCS / "dialects.md").read_text("utf-8").partition("| fastact |")[0]
    return {DOCS / "api.md": api_page(), DOCS / "dialects.md": f"{prose}{dialect_table()}\n"}


def draw_gallery() -> None:
    import matplotlib.pyplot as plt

    figure, panels = plt.subplots(4, 5, figsize=(10, 6.4), sharex=True, layout="constrained")
    for name, panel in zip(GALLERY, panels.flat, strict=True):
        x, act = np.linspace(-7, 7, 1401), fastact.get(name)
        panel.axhline(0, color="#dddddd", linewidth=1)
        panel.axvline(0, color="#dddddd", linewidth=1)
        panel.plot(x, act(x), color="#1f6fb5", label="the op")
        panel.plot(x, act.backward(1.0, x), color="#d9730d", linewidth=1, label="its derivative")
        panel.set_title(name, fontsize=10)
        panel.tick_params(labelsize=8)
        panel.spines[["top", "right"]].set_visible(False)
    figure.legend(
        *panel.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False
    )
    figure.savefig(DOCS / "images/gallery.png", dpi=100)


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
    draw_gallery()
