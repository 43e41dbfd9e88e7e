"""8-bit and 16-bit data at the two ends of a model, and the less common functions.

Each is written as NumPy's users write it. `python benchmarks/edge.py` measures and records them;
with any argument, it just prints them.
"""

import statistics
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import cv2
import numba
import numpy as np
import scipy.special
import timing
from page import replace_section, table, times

import fastact

cv2.setNumThreads(1)
rng = np.random.default_rng(0)
MEAN, STD = np.float32([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
by_hand = numba.njit(fastmath=True, error_model="numpy")


def to_planes(frame: Any) -> Any:
    return ((frame.astype(np.float32) / 255 - MEAN) / STD).transpose(2, 0, 1).copy()


@by_hand
def to_planes_loops(frame: Any) -> Any:
    planes = np.empty((3, *frame.shape[:2]), np.float32)
    for c in range(3):
        for y in range(frame.shape[0]):
            for x in range(frame.shape[1]):
                planes[c, y, x] = (np.float32(frame[y, x, c]) / np.float32(255) - MEAN[c]) / STD[c]
    return planes


def to_planes_with_opencv(frame: Any) -> Any:
    settings = cv2.dnn.Image2BlobParams((1 / 255 / STD).tolist(), mean=(255 * MEAN).tolist())
    return cv2.dnn.blobFromImageWithParams(frame, settings)[0]


def to_frame(planes: Any) -> Any:
    pixels = (planes.transpose(1, 2, 0) * STD + MEAN) * 255
    return np.clip(np.round(pixels), 0, 255).astype(np.uint8, order="C")


@by_hand
def to_frame_loops(planes: Any) -> Any:
    frame, top = np.empty((*planes.shape[1:], 3), np.uint8), np.float32(255)
    for y in range(frame.shape[0]):
        for x in range(frame.shape[1]):
            for c in range(3):
                frame[y, x, c] = min(
                    max(np.rint((planes[c, y, x] * STD[c] + MEAN[c]) * top), 0), top
                )
    return frame


def quantised(x: Any) -> Any:
    return np.clip(np.round(x / 0.02) - 14, -128, 127).astype(np.int8)


@by_hand
def quantised_loops(x: Any) -> Any:
    values, codes = x.ravel(), np.empty(x.size, np.int8)
    for k in range(x.size):
        code = np.rint(values[k] / np.float32(0.02)) - np.float32(14)
        codes[k] = min(max(code, np.float32(-128)), np.float32(127))
    return codes.reshape(x.shape)


def quantised_silu(codes: Any) -> Any:
    x = (codes.astype(np.float32) + 3) * 0.05
    return quantised(x / (1 + np.exp(-x)))


def overdrive(sound: Any) -> Any:
    return (np.tanh(sound.astype(np.float32) * (3 / 32768)) * 32767).astype(np.int16)


class Work(NamedTuple):
    name: str
    body: Callable[..., Any]
    array: Any
    peers: dict[str, Callable[..., Any]]


def works() -> Iterator[Work]:
    frame = rng.integers(0, 256, (640, 640, 3), np.uint8)
    planes, scores = to_planes(frame), rng.random((80, 8400), np.float32)
    peers = {"numba": to_planes_loops, "OpenCV": to_planes_with_opencv}
    yield Work("A 640 x 640 x 3 uint8 frame to normalised planes", to_planes, frame, peers)
    yield Work("Those planes back to a frame", to_frame, planes, {"numba": to_frame_loops})
    yield Work("Those planes to int8", quantised, planes, {"numba": quantised_loops})
    yield Work("int8 through silu to int8", quantised_silu, quantised(planes), {})
    sound = rng.integers(-(2**15), 2**15, 10**6, np.int16)
    yield Work("10^6 samples of int16 sound through tanh", overdrive, sound, {})
    yield Work("A mask from logits", lambda x: 1 / (1 + np.exp(-x)) > 0.7, planes, {})
    yield Work("`max` and `argmax` down (80, 8400)", lambda x: (x.max(0), x.argmax(0)), scores, {})


def small_data() -> str:
    rows = []
    for name, body, array, peers in works():
        functions = {"fastact": fastact.fuse(body, strict=True), "NumPy": body, **peers}
        runs = {key: partial(function, array) for key, function in functions.items()}
        expected = np.array(body(array), float)
        for key, run in runs.items():  # an integer may be rounded the other way
            tolerance = 1e-5 if np.asarray(run()).dtype.kind in "fb" else 1
            np.testing.assert_allclose(np.array(run(), float), expected, 0, tolerance, err_msg=key)
        races = [timing.race(runs) for _ in range(3)]
        ratios = {key: statistics.median(r[key] / r["fastact"] for r in races) for key in runs}
        cells = (
            times(ratios[key]) if key in ratios else "" for key in ("NumPy", "numba", "OpenCV")
        )
        rows.append([name, f"{statistics.median(r['fastact'] for r in races) * 1e3:.2f}", *cells])
    return table(["Work", "ms", "NumPy", "numba", "OpenCV"], rows)


def further_functions() -> str:
    x, y = rng.uniform(-4, 4, (2, 10**6))
    positive = rng.uniform(0, 20, 10**6)
    calls: dict[Any, tuple[Any, ...]] = {np.arctan2: (x, y), np.hypot: (x, y), np.exp2: (x,)}
    calls |= {np.cbrt: (x,), np.remainder: (x * 100, y)}
    calls |= dict.fromkeys([scipy.special.gammaln, scipy.special.digamma], (positive,))
    calls |= dict.fromkeys([scipy.special.log_ndtr, scipy.special.erfcx], (x,))
    ratios = {}
    for ufunc, arrays in calls.items():
        fused = fastact.fuse(lambda *given, ufunc=ufunc: ufunc(*given), strict=True)
        np.testing.assert_allclose(fused(*arrays), ufunc(*arrays), 1e-13, 1e-14)
        name = ufunc.__name__.replace("psi", "digamma")
        ratios[f"`{name}`"] = timing.median_ratio(partial(ufunc, *arrays), partial(fused, *arrays))
    ratios["Geometric mean"] = statistics.geometric_mean(ratios.values())
    return table(["Function", "Ratio"], [(name, times(ratio)) for name, ratio in ratios.items()])


def record() -> None:
    timing.pin(1)
    replace_section("small-data", small_data())
    replace_section("further-functions", further_functions())


if __name__ == "__main__":
    if sys.argv[1:]:
        timing.pin(1)
        print(small_data(), further_functions(), sep="\n\n")
    else:
        record()
