"""What this version offers, as data. Running this file records it for test_compatibility.py."""

import inspect
import json
import pickle
import sys
from pathlib import Path

import numpy as np

import fastact
from fastact._registry import DIALECTS
from fastact._registry.meanings import OWN, REQUIRED

RECORDS = Path(__file__).with_name("releases")
X = np.linspace(-3, 3, 8).reshape(2, 4)
ROW = np.float32([0.5, -1, 2, 0.25])
NEEDED = {"dim": 0, "threshold": 0.5, "value": 2, "normalized_shape": [4], "alpha": 0.5}
NEEDED |= dict.fromkeys(["weight", "slope"], ROW.tolist())
UNUSUAL = [
    ("clip", {"min": -1}),
    ("gelu", {"approximate": "tanh"}),
    ("glu", {"axis": 0}),
    ("layer_norm", {"weight": ROW, "bias": ROW.astype("f2"), "eps": 0.5}),
    ("log_softmax", {"axis": None, "mask": ROW}),
    ("logsumexp", {"axis": (0, 1), "keepdims": True}),
    ("prelu", {"weight": ROW[:2], "axis": 0}),
    ("softmax", {"axis": 0, "scale": 0.5, "mask": X > -3}),
    ("layer_norm", {"dialect": "paddle", "scale": ROW, "bias": ROW, "epsilon": 0.5}),
    ("rms_norm", {"dialect": "paddle", "scale": ROW, "begin_norm_axis": 1}),
    ("round", {"dialect": "paddle", "decimals": 1}),
    ("logit", {"dialect": "torch", "eps": 0.25}),
    ("Shrink", {"dialect": "onnx", "lambd": 1.5, "bias": 1.5}),
]


def public_callables():
    found = {name: getattr(fastact, name) for name in fastact.__all__}
    for module in ("grad", "special"):
        found |= {f"{module}.{n}": getattr(found[module], n) for n in found[module].__all__}
    return {name: thing for name, thing in found.items() if callable(thing)}


def parameters_of(function):
    """Each as "name kind default"."""
    return [
        f"{p.name} {p.kind.name} {'required' if p.default is p.empty else repr(p.default)}"
        for p in inspect.signature(function).parameters.values()
    ]


def lookups():
    """The arguments of a call to `get` for every name, with each keyword spelt out."""
    for dialect, meanings in {None: OWN, **DIALECTS}.items():
        for name, meaning in sorted(meanings.items()):
            given = {k: NEEDED[k] if v is REQUIRED else v for k, v in meaning.defaults.items()}
            required = [k for k, v in meaning.defaults.items() if v is REQUIRED]
            yield {"dialect": dialect, "name": name, "keywords": given, "required": required}


def record(version):
    import fastact.onnx

    signed = public_callables() | {
        **{f"onnx.{name}": getattr(fastact.onnx, name) for name in fastact.onnx.__all__},
        **{f"Activation.{n}": getattr(fastact.Activation, n) for n in ("__call__", "backward")},
    }
    del signed["Activation"]
    names = list(lookups())
    activations = [fastact.get(n["name"], n["dialect"], **n["keywords"]) for n in names]
    for entry, act in zip(names, activations, strict=True):
        entry["result"] = np.round(act(X), 9).tolist()
    activations += [fastact.get(name, **parameters) for name, parameters in UNUSUAL]
    lines = [{"signature": name, "parameters": parameters_of(f)} for name, f in signed.items()]
    (RECORDS / f"{version}.jsonl").write_text("".join(json.dumps(e) + "\n" for e in lines + names))
    stored = {
        "functions": public_callables(),
        "activations": [(act, act(X).tolist()) for act in activations],
    }
    (RECORDS / f"{version}.pickle").write_bytes(pickle.dumps(stored, 4))


if __name__ == "__main__":
    record(*sys.argv[1:])
