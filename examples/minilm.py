"""all-MiniLM-L6-v2 in NumPy, on its real weights, with and without fastact.

The first run downloads the model (90 MB) from the Hugging Face Hub.
"""

import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors.numpy import load_file
from scipy.special import erf
from threadpoolctl import threadpool_limits

import fastact

Array = NDArray[Any]
MODEL = "sentence-transformers/all-MiniLM-L6-v2"
LAYERS, HEADS, HEAD_WIDTH, LENGTH, EPS = 6, 12, 32, 128, 1e-12
SENTENCES = [
    "A cat sleeps on the warm windowsill.",
    "The kitten is napping in the sun by the window.",
    "Interest rates rose for the third time this year.",
    "The central bank has raised borrowing costs again.",
    "Knead the dough, then let it rest for an hour.",
    "Bread needs time to rise before it is baked.",
    "The train to the coast leaves at noon.",
    "There is a midday rail service to the seaside.",
]


class WithNumPy:
    """Everything but the matrix products, in place where NumPy allows it."""

    @staticmethod
    def add(x: Array, y: Array) -> Array:
        return np.add(x, y, out=x)

    @staticmethod
    def bias_and_gelu(x: Array, bias: Array) -> Array:
        x += bias
        gate = erf(x * 0.5**0.5)
        gate += 1
        x *= 0.5
        return np.multiply(x, gate, out=x)

    @staticmethod
    def attend(scores: Array, keep: Array) -> Array:
        scores *= HEAD_WIDTH**-0.5
        scores += np.where(keep, 0, -np.inf).astype(np.float32)
        scores -= scores.max(-1, keepdims=True)
        np.exp(scores, out=scores)
        return np.divide(scores, scores.sum(-1, keepdims=True), out=scores)

    @staticmethod
    def layer_norm(x: Array, weight: Array, bias: Array) -> Array:
        x -= x.mean(-1, keepdims=True)
        x /= np.sqrt(np.square(x).mean(-1, keepdims=True) + EPS)
        x *= weight
        return np.add(x, bias, out=x)


class WithFastact(WithNumPy):
    @staticmethod
    def add(x: Array, y: Array) -> Array:
        return fastact.add(x, y, out=x)

    @staticmethod
    def bias_and_gelu(x: Array, bias: Array) -> Array:
        return fastact.add(x, bias, "gelu", out=x)

    @staticmethod
    def attend(scores: Array, keep: Array) -> Array:
        return fastact.softmax(scores, scale=HEAD_WIDTH**-0.5, mask=keep, out=scores)

    @staticmethod
    def layer_norm(x: Array, weight: Array, bias: Array) -> Array:
        return fastact.layer_norm(x, weight, bias, eps=EPS, out=x)


def embed(ops: type[WithNumPy], weights: dict[str, Array], tokens: Array, keep: Array) -> Array:
    """A unit vector for each sentence."""

    def linear(x: Array, name: str, finish: Callable[[Array, Array], Array] = ops.add) -> Array:
        return finish(x @ weights[f"{name}.weight"].T, weights[f"{name}.bias"])

    def norm(x: Array, name: str) -> Array:
        return ops.layer_norm(x, *(weights[f"{name}.LayerNorm.{k}"] for k in ("weight", "bias")))

    def heads(x: Array) -> Array:
        return x.reshape(*tokens.shape, HEADS, HEAD_WIDTH).swapaxes(1, 2)

    x = weights["embeddings.word_embeddings.weight"][tokens]
    x += weights["embeddings.position_embeddings.weight"][:LENGTH]
    x += weights["embeddings.token_type_embeddings.weight"][0]
    x = norm(x.reshape(tokens.size, -1), "embeddings")
    for layer in (f"encoder.layer.{k}" for k in range(LAYERS)):
        q, k, v = (
            heads(linear(x, f"{layer}.attention.self.{n}")) for n in ("query", "key", "value")
        )
        mixed = ops.attend(q @ k.swapaxes(2, 3), keep[:, None, None]) @ v
        mixed = linear(mixed.swapaxes(1, 2).reshape(x.shape), f"{layer}.attention.output.dense")
        x = norm(ops.add(mixed, x), f"{layer}.attention.output")
        hidden = linear(x, f"{layer}.intermediate.dense", ops.bias_and_gelu)
        x = norm(ops.add(linear(hidden, f"{layer}.output.dense"), x), f"{layer}.output")
    pooled = (x.reshape(*tokens.shape, -1) * keep[..., None]).sum(1)
    return pooled / np.linalg.norm(pooled, axis=1, keepdims=True)


def word_pieces(text: str, vocabulary: dict[str, int]) -> Iterator[int]:
    """BERT's tokens for plain English: of each word, the longest known piece again and again."""
    yield vocabulary["[CLS]"]
    for word in re.findall(r"[a-z0-9]+|\S", text.lower()):
        while word != "##":
            end = max(n for n in range(len(word) + 1) if word[:n] in vocabulary)
            yield vocabulary[word[:end]]
            word = f"##{word[end:]}"
    yield vocabulary["[SEP]"]


def main() -> None:
    weights = load_file(hf_hub_download(MODEL, "model.safetensors"))
    pieces = Path(hf_hub_download(MODEL, "vocab.txt")).read_text("utf-8").splitlines()
    vocabulary = {piece: index for index, piece in enumerate(pieces)}
    tokens = np.zeros((len(SENTENCES), LENGTH), int)  # 0 is the padding
    for row, sentence in zip(tokens, SENTENCES, strict=True):
        ids = list(word_pieces(sentence * 8, vocabulary))  # most of a row
        row[: len(ids)] = ids
    keep = tokens != 0

    plain, fast = (embed(ops, weights, tokens, keep) for ops in (WithNumPy, WithFastact))
    nearest = np.argsort(fast @ fast.T)[:, -2]
    print(f"Nearest to {SENTENCES[0]!r}: {SENTENCES[nearest[0]]!r}")
    print(f"Largest difference between the embeddings: {abs(fast - plain).max():.1e}")
    assert abs(fast - plain).max() < 1e-5
    assert nearest.tolist() == [1, 0, 3, 2, 5, 4, 7, 6]

    print(f"Batch of {len(SENTENCES)} x {LENGTH} tokens, best of 5:")
    for threads in sorted({1, fastact.get_num_threads()}):
        seconds: dict[type, list[float]] = {WithNumPy: [], WithFastact: []}
        with threadpool_limits(threads):  # both BLAS and fastact
            for ops in [WithNumPy, WithFastact] * 5:
                start = time.perf_counter()
                embed(ops, weights, tokens, keep)
                seconds[ops].append(time.perf_counter() - start)
        before, after = (min(times) * 1000 for times in seconds.values())
        times = f"NumPy {before:.0f} ms, with fastact {after:.0f} ms"
        print(f"  {threads} thread(s): {times}, {before / after:.2f}x")


if __name__ == "__main__":
    main()
