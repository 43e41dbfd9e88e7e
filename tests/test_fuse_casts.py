"""8-bit and 16-bit data in `fuse`: casts, tables, channels and changes of layout."""

import itertools

import numpy as np
import pytest
from support import LAYOUTS, assert_same_bits, effort, guarded, needs_numpy_2, peak_memory, uniform

import fastact
from fastact import fuse

SHORT = ["?", "i1", "u1", "i2", "u2"]
INTEGERS = [*SHORT, "i4"]
MEAN, STD = np.float32([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])


def every_value(dtype):
    if dtype == "i4":
        return np.r_[-70_000:70_000:7, 2**24 + 1, 2**31 - 1, -(2**31)].astype(dtype)
    return np.arange(256 ** np.dtype(dtype).itemsize).astype(dtype)


def assert_equal(got, expected):
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    assert np.array_equal(got, expected, equal_nan=expected.dtype.kind == "f")


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("target", [*INTEGERS, "f2", "f4", "f8"])
@pytest.mark.parametrize("source", INTEGERS)
def test_every_integer_is_cast_as_in_numpy(backend, source, target):
    x = every_value(source)
    for body in (
        lambda x: x.astype(target),
        lambda x: x.astype("f8").astype(source).astype(target),
    ):
        assert_equal(fuse(body, strict=True)(x), x.astype(target))


@pytest.mark.filterwarnings("ignore:overflow", "ignore:invalid")
@pytest.mark.parametrize("target", INTEGERS)
@pytest.mark.parametrize("source", ["f2", "f4", "f8"])
def test_floats_are_cut_toward_zero_at_every_boundary_and_saturate(backend, source, target):
    whole = np.r_[-33_000:66_000, 2**24, 2**31, -(2**31), 2**40, np.inf, -np.inf, np.nan].astype(
        source
    )
    x = np.concatenate(
        [whole, *(np.nextafter(whole, whole.dtype.type(end)) for end in (-np.inf, np.inf))]
    )
    if target == "?":
        expected = x.astype(float) != 0  # on 32-bit Arm, NumPy takes a float32 subnormal for 0
    else:
        info = np.iinfo(target)
        expected = np.nan_to_num(x.astype(float)).clip(info.min, info.max).astype(target)
    for body in (lambda x: x.astype(target), lambda x: (-x * -1).astype(target)):
        assert_equal(fuse(body, strict=True)(x), expected)


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5])
def test_nothing_beyond_an_array_is_touched(backend, dtype, channels):
    size, gains = np.dtype(dtype).itemsize, np.arange(1, channels + 1, dtype="f4")
    sources, targets = guarded(20 * 2100 * 4), guarded(20 * 2100 * 4)
    to_planes = fuse(lambda x: (x[..., ::-1].astype("f4") * gains).T)
    to_pixels = fuse(lambda x: (x.T / gains)[..., ::-1].astype(dtype))
    for pixels, at_the_end in itertools.product(
        [1, 7, 33, 65, 257, 2049][: effort(60) + 1], [False, True]
    ):

        def within(memory, dtype, shape, size, at_the_end=at_the_end, count=pixels * channels):
            part = memory[-count * size :] if at_the_end else memory[: count * size]
            return part.view(dtype).reshape(shape)

        frame = within(sources, dtype, (pixels, channels), size)
        planes = within(targets, "f4", (channels, pixels), 4)
        frame[...] = expected = uniform(frame.shape, size=100).__abs__().astype(dtype)
        assert_equal(to_planes(frame, out=planes), (expected[..., ::-1] * gains).astype("f4").T)
        frame[...] = 0
        assert_equal(to_pixels(planes, out=frame), expected)


TABLED = {
    "floats": lambda x: np.tanh(x.astype("f4") / 50),
    "float64": lambda x: np.log(x / 3),
    "halves": lambda x: np.exp(x.astype("f4") / 99).astype("f2"),
    "codes": lambda x: np.round(np.sin(x.astype("f4")) * 120).astype("i1"),
    "sound": lambda x: (np.tanh(x / 9000) * 32767).astype("i2"),
    "a mask": lambda x: np.sin(x.astype("f4")) > 0.3,
    "by channel": lambda x: ((x.astype("f4") / 255 - MEAN) / STD).T.copy(),
}


@pytest.mark.parametrize("name", TABLED)
@pytest.mark.parametrize("dtype", SHORT)
def test_a_table_changes_no_bit(backend, dtype, name):
    """A part that is too small for one is computed."""
    fused, values = fuse(TABLED[name], strict=True), np.resize(every_value(dtype), (66_000, 3))
    axis = 1 if name == "by channel" else 0
    expected = np.concatenate([fused(part) for part in np.split(values, 132)], axis)
    x = np.tile(values, (7, 1))
    for arrange in [np.asarray, *LAYOUTS.values()][: effort(200)]:
        assert_equal(fused(arrange(x)), np.concatenate([expected] * 7, axis))


@pytest.mark.parametrize("period", [2, 3, 4, 7, 64, 65, 193, 448, 449, 768, 960, 961])
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "u1"])
def test_a_row_of_constants_repeats_rightly(backend, dtype, period):
    x, row = (
        uniform((min(9001, 600_000 // period), period)),
        (np.arange(period) % 251 + 1).astype(dtype),
    )
    for threads, body in itertools.product(
        [1, 3], [lambda x, r: x * r, lambda x, r: (x - r) / r + x]
    ):
        fastact.set_num_threads(threads)
        assert_same_bits(fuse(body)(x, row[::-1]), body(x, row[::-1]))


def normalised(frame):
    return (frame / 255 - MEAN) / STD


FRAME = np.random.default_rng(0).integers(0, 256, (300, 400, 3), np.uint8)
ENDINGS = {
    "a copy": lambda x: x.astype("f4").transpose(2, 0, 1).copy(),
    "a batch": lambda x: np.moveaxis(x[..., ::-1], -1, 0)[None].astype("f4", order="C"),
    "a batch first": lambda x: np.expand_dims(x, 0).transpose(0, 3, 1, 2).astype("f2", order="C"),
    "codes": lambda x: np.round(x.astype("f4").T * 20).astype("i1", order="C"),
    "and back": lambda x: (x * 20).astype("i2").astype("f4").swapaxes(0, 1).copy() / 20,
}


@needs_numpy_2
@pytest.mark.parametrize("name", ENDINGS)
def test_a_change_of_layout_makes_no_float_array_on_the_way(name):
    def body(frame):
        return ENDINGS[name](normalised(frame))

    fastact.set_num_threads(1)
    got, expected = fuse(body, strict=True)(FRAME), body(FRAME)
    assert_equal(got, expected)
    assert got.strides[-3:] == expected.strides[-3:]
    assert peak_memory(lambda: fuse(body)(FRAME)) < got.nbytes + 500_000


def test_nor_does_an_out_in_another_order():
    fastact.set_num_threads(1)
    planes, fused = np.empty((3, 300, 400), "f4"), fuse(normalised)
    assert peak_memory(lambda: fused(FRAME, out=planes.transpose(1, 2, 0))) < 500_000
    assert_equal(planes, normalised(FRAME).astype("f4").transpose(2, 0, 1))


def stretched(y):
    return ((y - y.min()) / (y.max() - y.min()) * 255).astype("u1")


def centred_planes(y):
    return (y - y.max((0, 1)) + y.mean(0).min()).transpose(2, 0, 1).astype("f2", order="C")


@pytest.mark.parametrize("body", [stretched, centred_planes])
def test_nor_do_a_frames_own_statistics(body):
    fastact.set_num_threads(1)
    fused = fuse(lambda frame: body(frame.astype("f4")), strict=True)
    got = fused(FRAME)
    np.testing.assert_allclose(got, body(FRAME.astype("f4")), 2e-3, 0.01)
    assert peak_memory(lambda: fused(FRAME)) < got.nbytes + 500_000


@pytest.mark.parametrize("dtype", INTEGERS)
def test_a_pending_int64_wraps_as_in_numpy(dtype):
    def body(x):
        return np.where(x > 0, 255, -3).astype(dtype), (x * 2.0**58).astype("i8").astype(dtype)

    x = np.r_[np.linspace(-9, 9, 99), np.geomspace(1e-18, 1, 999), -np.geomspace(1e-18, 1, 999)]
    np.testing.assert_array_equal(fuse(body, strict=True)(x), body(x))
