"""Programs that XLA's CPU plugins compile wrongly with all their passes on."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from harness import MESH_AXIS, export, two_devices
from jax import lax

f32, i32 = np.float32, np.int32
update = lax.dynamic_update_slice


def count(*shape):
    return np.arange(np.prod(shape), dtype=f32).reshape(shape)


def doubled_while(test, first, step):
    def body(state):
        return state[0] + step, 2 * state[1]

    return lambda x: lax.while_loop(lambda state: test(state[0]), body, (i32(first), x))[1]


def window_sum(x, window, padding):
    return lax.reduce_window(x, f32(0), lax.add, window, (1,) * x.ndim, padding)


def angle_of_zeros(x):
    zeros = ((x > 0) ^ (x > 0)).astype(f32)
    return jnp.arctan2(zeros, zeros)


PROGRAMS = {
    "delay_line": (lambda h: h.at[1:].set(h[:-1])[None], count(4, 2)),
    "delay_line_in_a_view": (lambda h: update(h[None], h[:-1][None], (0, 1, 0)), count(4, 2)),
    "flat_delay_line": (lambda h: update(h.ravel(), h[:-1].ravel(), (2,)), count(64, 2)),
    "index_from_the_target": (
        lambda h: update(h[None], jnp.full((1, 2, 2), f32(3)), (0, h[0, 0].astype(i32), 0)),
        count(4, 2),
    ),
    "nested_slice": (lambda x, i, j: lax.dynamic_slice(x, [i], [4])[j], count(10), i32(8), i32(0)),
    "loop_runs_once": (doubled_while(lambda i: i < 1, 0, 2), f32(1)),
    "loop_never_runs": (doubled_while(lambda i: i <= 2, 3, 4), f32(1)),
    "cropped_window": (
        lambda x: window_sum(
            lax.pad(x, f32(0), [(0, 0, 1), (0, 0, 0), (-1, 0, 0)]),
            (1, 1, 2),
            [(0, 0), (0, 0), (1, 0)],
        ),
        f32([[[100, 1, 2, 3]]]),
    ),
    "unit_window": (lambda x: window_sum(x, (1, 1), [(-2, 0), (0, 0)]), count(5, 3)),
    "atan2_of_zeros": (angle_of_zeros, count(3)),
    "folded_leading_zeros": (lambda x: x + lax.clz(jnp.asarray(i32([-1, -6, 3]))), i32(0)),
    "cropping": (lambda x: lax.pad(x, f32(7), [(-1, 2, 1), (1, -2, 0)]), count(3, 4)),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_matches_jax(pjrun, name):
    function, *args = PROGRAMS[name]
    pjrun.check_everywhere(function, args)


def test_columns_of_a_constant_table(pjrun):
    def function(x, signal):
        columns = jnp.asarray(count(3, 5))[:, jnp.array([4, 0, 2])]
        return x + 2 * columns, jnp.abs(jnp.fft.fft(signal))

    # The direct engine takes no FFT of this length.
    forms = ["export pjrt", "text pjrt", "sharded pjrt"]
    pjrun.check_everywhere(function, [count(3, 3), np.sin(count(131))], forms=forms)


@pytest.mark.parametrize("way", ["option", "variable", "file"])
def test_disabling_another_pass_brings_none_back(pjrun, monkeypatch, way):
    flag = "xla_disable_hlo_passes=cse"
    function, *args = PROGRAMS["nested_slice"]
    model = export(function, *args)
    (pjrun.folder / "flags").write_text(f"--xla_cpu_prefer_vector_width=256\r\n--{flag}\r\n")
    if way != "option":
        monkeypatch.setenv("XLA_FLAGS", "flags" if way == "file" else f"--{flag}")
    options = ["--flag", flag] * (way == "option")
    pjrun.check(model, args, f32(6), "--engine", "pjrt", *options)


def check_as_export_and_text(pjrun, function, args, expected):
    model = export(function, *args)
    for file in [model, model.mlir_module().encode()]:
        pjrun.check(file, args, expected)


@pytest.mark.parametrize(("channels", "window"), [(1, 2), (2, 1), (2, 4)])
@pytest.mark.parametrize("layout", [("NHWC", "HWIO", "NHWC"), ("CHWN", "IHWO", "HWNC")])
def test_a_grouped_convolution_sharded_by_its_groups(pjrun, layout, channels, window):
    def along(axes, letter):
        spec = [MESH_AXIS if axis == letter else None for axis in axes]
        return jax.NamedSharding(two_devices(), jax.P(*spec))

    def convolve(x, w):
        return lax.conv_general_dilated(x, w, (1, 1), "VALID", None, None, layout, 2)

    sizes = [
        {"N": 4, "H": 4, "W": 4, "C": 2 * channels},
        {"H": window, "W": window, "I": channels, "O": 4},
    ]
    args = [count(*map(size.get, axes)) % 7 for size, axes in zip(sizes, layout, strict=False)]
    function = jax.jit(convolve, in_shardings=(along(layout[0], "C"), along(layout[1], "O")))
    check_as_export_and_text(pjrun, function, args, convolve(*args))


def pooling_gradient(x):
    def pooled(x):
        return lax.reduce_window(x, -np.inf, lax.max, (2, 3, 2), (1, 2, 1), "VALID")

    return jax.grad(lambda x: (pooled(x) * (1 + count(1, 7, 1))).sum())(x)


def with_gaps(x, row):
    return x + lax.pad(row, row[0, 0], [(0, 0, 0), (0, 1, 1)]).reshape(x.shape)


@pytest.mark.parametrize(
    ("function", "axis", "args"),
    [
        (pooling_gradient, 0, [count(2, 16, 2) * 5 % 7]),
        (with_gaps, 1, [count(1, 2, 3), 1 + count(1, 3)]),
    ],
)
def test_a_window_or_a_gap_across_shards(pjrun, function, axis, args):
    specs = [jax.P(*[None] * axis, MESH_AXIS), jax.P()][: len(args)]
    shardings = [jax.NamedSharding(two_devices(), spec) for spec in specs]
    sharded = jax.jit(function, in_shardings=shardings)
    check_as_export_and_text(pjrun, sharded, args, function(*args))


def test_an_update_with_as_many_elements_as_a_slice_across_it(pjrun):
    def update(x, patch, i):
        return lax.dynamic_update_slice(x, patch, (0, i))

    args = [np.zeros((2, 3), np.float32), np.float32([[1, 2]]), np.int32(1)]
    pjrun.check_everywhere(update, args, np.float32([[0, 1, 2], [0, 0, 0]]))
