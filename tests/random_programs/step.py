"""What every kind of step uses: its random choices, and the table that lists it."""

import dataclasses
import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

# `tame` brings values down to this magnitude.
SMALL = 6
SIZES = [0, *[1] * 6, *[2] * 7, *[3] * 7, *[4] * 6, 5, 5, 5, 6, 7, 8, 8, 13, 16, 20]
# Past the thresholds at which pjrun and XLA choose other code.
LARGE_SHAPES = [(70,), (600,), (2500,), (33, 17), (64, 70), (3, 700), (600, 9), (2, 9, 9, 16)]
# Past those at which pjrun uses threads, and cuts a reduction into blocks.
HUGE_SHAPES = [(140_001,), (300, 451), (3, 45_000), (9000, 17), (40, 61, 56), (4, 33, 35, 30)]
MAX_ELEMENTS = 6000
MAX_HUGE_ELEMENTS = 300_000
MAX_RANK = 5
TYPES = [
    *["float32"] * 10, *["int32"] * 4, "bool", "int8", "uint8", "int16", "uint32", "bfloat16",
    "float16", "complex64", "float64", "int64",
]  # fmt: skip


@dataclasses.dataclass(frozen=True)
class Kind:
    function: Callable
    weight: float
    # Bounds the result's magnitude, given the operands' and the most terms that could be summed.
    growth: Callable
    # Whether its gradient is a whole number too.
    differentiable: bool
    blocks: int
    needs_mesh: bool


KINDS = {}


def moves(bound, terms):
    return max(bound, SMALL)


def adds(bound, terms):
    return 4 * max(bound, SMALL)


def sums(bound, terms):
    return max(bound, SMALL) * terms


def multiplies(bound, terms):
    return 4 * max(bound, SMALL) ** 2


def contracts(bound, terms):
    return max(bound, SMALL) ** 2 * terms


def step(growth=moves, *, weight=1, differentiable=True, blocks=0, needs_mesh=False):
    def register(function):
        KINDS[function.__name__] = Kind(
            function, weight, growth, differentiable, blocks, needs_mesh
        )
        return function

    return register


def is_kind(x, kind):
    return jnp.issubdtype(x.dtype, kind)


def cast(x, dtype):
    dtype = jax.dtypes.canonicalize_dtype(
        jnp.dtype(dtype)
    )  # Without jax_enable_x64, 64 bits become 32.
    if is_kind(x, jnp.complexfloating) and not jnp.issubdtype(dtype, jnp.complexfloating):
        x = x.real
    if jnp.issubdtype(dtype, jnp.unsignedinteger):
        x = x.astype(np.int32) & 127
    return x.astype(dtype)


def real(x):
    """As a type that has arithmetic and an order."""
    if x.dtype == bool:
        return x.astype(np.int32)
    return x.real + x.imag if is_kind(x, jnp.complexfloating) else x


def floating(x):
    return x if x.dtype in (np.float32, np.float64) else cast(x, np.float32)


def integer(x):
    return x if is_kind(x, jnp.integer) else cast(x, np.int32)


def numeric(x):
    """As a type that has arithmetic, and keeps sums exact."""
    if x.dtype == bool or is_kind(x, jnp.unsignedinteger):
        return x.astype(np.int32)
    return floating(x) if x.dtype in (jnp.bfloat16, np.float16) else x


def tame(x):
    if x.dtype == bool:
        return x
    if is_kind(x, jnp.complexfloating):
        return lax.complex(tame(x.real), tame(x.imag))
    return lax.rem(x, jnp.asarray(SMALL + 1, x.dtype))


def without_negative_zero(x):
    """The sign of a zero sum depends on the order of its terms."""
    return jnp.where(x == 0, jnp.zeros_like(x), x)


def fit(x, shape, dtype=None):
    """Any array as one of this shape, cut or repeated."""
    x = x if dtype is None else cast(x, dtype)
    shape, size = tuple(shape), math.prod(shape)
    if x.size == size:
        return x.reshape(shape)
    if x.size == 0:
        return jnp.full(shape, cast(x, np.int32).sum() + 1, x.dtype)
    if x.ndim == len(shape) and all(np.greater_equal(x.shape, shape)):
        return lax.slice(x, [0] * x.ndim, shape)
    return jnp.tile(x.ravel(), -(-size // x.size))[:size].reshape(shape)


def like(x, model):
    return fit(x, model.shape, model.dtype)


def with_rank(x, least, most=MAX_RANK):
    if x.ndim > most:
        return x.reshape(math.prod(x.shape[: x.ndim - most + 1]), *x.shape[x.ndim - most + 1 :])
    return x.reshape((1,) * (least - x.ndim) + x.shape)


def filled(x):
    """With at least one axis, and no empty one."""
    x = with_rank(x, 1)
    return fit(x, [max(size, 1) for size in x.shape])


class Draw:
    """A step's random choices. `indices` is an argument, so no compiler knows its values."""

    def __init__(self, seed, indices=None, blocks=()):
        self.rng = np.random.default_rng(seed)
        self.indices = indices
        self.blocks = blocks

    def integer(self, low, high):
        """Both ends included."""
        return int(self.rng.integers(low, high + 1))

    def chance(self, probability=0.5):
        return bool(self.rng.random() < probability)

    def choice(self, *options):
        return options[self.rng.integers(len(options))]

    def axis(self, x):
        return self.integer(0, x.ndim - 1)

    def axes(self, x):
        return tuple(axis for axis in range(x.ndim) if self.chance())

    def permutation(self, count):
        return tuple(map(int, self.rng.permutation(count)))

    def size(self):
        return self.choice(*SIZES)

    def shape(self):
        if self.chance(0.1):
            return self.choice(*LARGE_SHAPES)
        return tuple(self.size() for _ in range(self.choice(0, 1, 1, 2, 2, 2, 2, 3, 3)))

    def numbers(self, shape, dtype):
        dtype = jax.dtypes.canonicalize_dtype(jnp.dtype(dtype))
        values = self.rng.integers(-SMALL, SMALL + 1, (2, *shape))
        if jnp.issubdtype(dtype, jnp.complexfloating):
            return np.asarray(values[0] + 1j * values[1], dtype)
        is_unsigned = jnp.issubdtype(dtype, jnp.unsignedinteger)
        first = values[0] > 0 if dtype == np.bool else abs(values[0]) if is_unsigned else values[0]
        return np.asarray(first).astype(dtype)

    def index(self, *shape):
        """Indices, many out of range: mostly known only at run time, and sometimes constant."""
        if self.chance(0.25):
            return jnp.asarray(self.rng.integers(-2, 7, shape, np.int32))
        return fit(self.indices[self.integer(0, len(self.indices) - 4) :], shape)
