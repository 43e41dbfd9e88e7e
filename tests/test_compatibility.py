"""Whatever a release offered or stored still works. The records in releases/ never change."""

import functools
import json
import pickle

import numpy as np
import pytest
from release import RECORDS, X, parameters_of, public_callables

import fastact

ENTRIES = [
    json.loads(line)
    for path in sorted(RECORDS.glob("*.jsonl"))
    for line in path.read_text().splitlines()
]


@pytest.mark.parametrize(
    "entry", [e for e in ENTRIES if "signature" in e], ids=lambda e: e["signature"]
)
def test_a_signature_only_gains_optional_keywords(entry):
    if entry["signature"].startswith("onnx."):
        pytest.importorskip("onnx")
        __import__("fastact.onnx")
    today = parameters_of(functools.reduce(getattr, entry["signature"].split("."), fastact))
    # A parameter may gain a default.
    relaxed = {p.rpartition(" ")[0]: p for p in entry["parameters"] if p.endswith(" required")}
    today = [relaxed.get(" ".join(p.split()[:2]), p) for p in today]
    assert [p for p in today if p in entry["parameters"]] == entry["parameters"]
    for added in set(today) - set(entry["parameters"]):
        _, kind, default = added.split(" ", 2)
        assert kind == "KEYWORD_ONLY"
        assert default != "required"


# Defaults that were fastact's own instead of Paddle's. Spelt out, the old ones still work.
CORRECTED = {("paddle", "logsumexp"), ("paddle", "rms_norm")}
# The changelog's upgrade step for the keywords that Paddle does not have.
PADDLES_OWN = {"weight": "scale", "eps": "epsilon", "keepdims": "keepdim"}


@pytest.mark.parametrize(
    "entry", [e for e in ENTRIES if "dialect" in e], ids=lambda e: f"{e['dialect']}-{e['name']}"
)
def test_a_name_keeps_its_keywords_and_defaults(entry):
    name, dialect, keywords = entry["name"], entry["dialect"], entry["keywords"]
    assert name in fastact.names(dialect)
    if dialect == "paddle":
        keywords = {PADDLES_OWN.get(key, key): value for key, value in keywords.items()}
    required = {key: keywords[key] for key in entry["required"]}
    for given in [keywords] if (dialect, name) in CORRECTED else [keywords, required]:
        np.testing.assert_allclose(fastact.get(name, dialect, **given)(X), entry["result"], 0, 1e-9)


@pytest.mark.parametrize("path", sorted(RECORDS.glob("*.pickle")), ids=lambda path: path.stem)
def test_stored_pickles_open(path):
    if np.lib.NumpyVersion(np.__version__) < "1.26.1":
        pytest.skip("this NumPy cannot open the arrays of NumPy 2")
    stored = pickle.loads(path.read_bytes())
    assert stored["functions"].items() <= public_callables().items()
    for act, result in stored["activations"]:
        np.testing.assert_allclose(act(X), result, 1e-14, err_msg=repr(act))
