"""Programs by name: a function, and then its arguments as `harness.sample` takes them."""

import diffrax
import flax.linen as nn
import jax
import jax.numpy as jnp
import jax.scipy as jsp
import numpy as np
import optax
from jax import lax, random

V, M, S, T = (7,), (4, 5), (4, 4), (2, 3, 4)
IMAGE, KERNEL = (2, 3, 8, 8), (4, 3, 3, 3)


def each(module, names, *arguments):
    return {f"{module.__name__[4:]}.{n}": (getattr(module, n), *arguments) for n in names.split()}


def on_each(module, names, call, *arguments):
    def bound(function):
        return lambda *given: call(function, *given)

    return {name: (bound(f), *arguments) for name, (f,) in each(module, names).items()}


def summed_grad(function):
    return jax.grad(lambda *given: jnp.sum(jnp.sin(function(*given))))


NUMPY = {
    **each(jnp, "sin tan tanh sinh cosh exp expm1 exp2 arctan arcsinh cbrt sign round sinc i0", M),
    **each(jnp, "log log2 log1p sqrt arcsin arccos arctanh", "unit 9"),
    **each(jnp, "sum prod mean std max argmax argmin cumsum cumprod sort argsort median flip", M),
    **each(jnp, "trace tril diff cov corrcoef nanmean frexp", S),
    **each(jnp, "arctan2 hypot logaddexp maximum nextafter fmod copysign outer convolve", V, V),
    **each(jnp, "matmul kron", S, M),
    **each(jnp, "gcd left_shift bitwise_xor floor_divide isin", "int 6", "int 6"),
    **each(jnp.fft, "fft ifft2 irfft", "complex 4 6"),
    **each(jnp.fft, "rfft rfftn", (3, 8)),
    "einsum": (lambda a, b: jnp.einsum("abc,cd->dba", a, b), T, M),
    "interp": (lambda x, y: jnp.interp(x, jnp.arange(7.0), y), M, V),
    "pad": (lambda x: jnp.pad(x, ((1, 2), (0, 3)), mode="reflect"), M),
    "take": (lambda x, i: x[:, i], M, "int 3"),
    "set": (lambda x, v: x.at[1, 1:4].set(v), M, (3,)),
    "add_at": (lambda x, i: x.at[i].add(1.5), V, "int 9"),
    "set_one": (lambda x, i: x.at[i].set(2.0), (1,), np.int32(0)),
    "bincount": (lambda i: jnp.bincount(i, length=6), "int 20"),
    "unique": (lambda i: jnp.unique(i, size=6), "int 20"),
    "searchsorted": (lambda x: jnp.searchsorted(jnp.linspace(-1, 1, 9), x), M),
    "nonzero": (lambda x: jnp.nonzero(x > 0, size=8), M),
    "histogram": (lambda x: jnp.histogram(x, 4, (-2, 2)), (30,)),
    "polyfit": (lambda x, y: jnp.polyfit(x, y, 2), V, V),
    "sort_nan": (jnp.sort, np.array([2, np.nan, -np.inf, -0.0, 0.0, 1], np.float32)),
    "sort_long": (jnp.argsort, "int 3 300"),
    "max_nan": (lambda x: (x.max(), jnp.maximum(x, 0)), np.array([1, np.nan, 3], np.float32)),
    "empty": (lambda x: (x.sum(0), x @ jnp.ones(3)), (0, 3)),
}

LAX = {
    **each(lax, "erf erfc erf_inv lgamma digamma rsqrt logistic bessel_i1e", "unit 9"),
    **each(lax, "cummax cumlogsumexp", V),
    **each(lax, "population_count clz", "int 6"),
    "top_k": (lambda x: lax.top_k(x, 3), (2, 40)),
    "approx_max_k": (lambda x: lax.approx_max_k(x, 3), (2, 40)),
    "sort_pairs": (lambda a, b: lax.sort((a, b), dimension=0, num_keys=2), "int 9 2", (9, 2)),
    "conv": (lambda x, k: lax.conv(x, k, (1, 2), "SAME"), IMAGE, KERNEL),
    "conv_transpose": (lambda x, k: lax.conv_transpose(x, k, (2,), "SAME"), T, (3, 4, 2)),
    "max_pool": (lambda x: nn.max_pool(x, (2, 2), (2, 2)), IMAGE),
    "scan": (lambda xs: lax.scan(lambda c, x: (jnp.tanh(c + x), c), xs[0], xs), M),
    "scan_reverse": (lambda xs: lax.scan(lambda c, x: (c * x, c), 1.0, xs, reverse=True), V),
    "associative_scan": (lambda x: lax.associative_scan(jnp.add, x), M),
    "while": (lambda x: lax.while_loop(lambda x: abs(x).sum() < 99, lambda x: 2 * x, x), V),
    "fori": (lambda x, n: lax.fori_loop(0, n, lambda i, x: x.at[i].mul(2), x), V, np.int32(5)),
    "cond": (lambda x: lax.cond(x[0] > 0, jnp.sin, jnp.cos, x), V),
    "switch": (lambda i, x: lax.switch(i, [jnp.sin, jnp.cos, jnp.abs], x), np.int32(2), V),
    "dynamic_slice": (lambda x, i: lax.dynamic_slice(x, (i[0], i[1]), (2, 3)), M, "int 2"),
    "dynamic_update": (lambda x, y, i: lax.dynamic_update_slice(x, y, i), V, (3,), "int 1"),
    "interior_pad": (lambda x: lax.pad(x, 9.0, [(-1, 2, 1), (0, 0, 2)]), M),
    "bitcast": (lambda x: lax.bitcast_convert_type(x, jnp.uint8), V),
    "reduce_precision": (lambda x: lax.reduce_precision(x, 5, 4), V),
    "barrier": (lambda x: lax.optimization_barrier((x, 2 * x)), V),
    "segment_sum": (lambda x, i: jax.ops.segment_sum(x, i, 5), V, "int 7"),
    **each(jax.nn, "softmax gelu silu softplus log_softmax standardize", M),
    "attention": (jax.nn.dot_product_attention, T, T, T),
    "resize": (lambda x: jax.image.resize(x, (6, 9), "cubic"), M),
}

SCIPY = {
    **each(jsp.special, "gammaln ndtri logit entr i0e exp1", "unit 9"),
    **each(jsp.special, "logsumexp log_ndtr", V),
    **each(jsp.special, "gammainc betaln xlogy", "unit 6", "unit 6"),
    **each(jsp.linalg, "expm lu polar cho_factor sqrtm", "spd 4"),
    **each(jsp.signal, "convolve2d fftconvolve", M, (2, 3)),
    **each(jsp.fft, "dct", M),
    "normal_logpdf": (jsp.stats.multivariate_normal.logpdf, (4,), (4,), "spd 4"),
    "map_coordinates": (lambda x, c: jsp.ndimage.map_coordinates(x, c, 1), M, "unit 2 6"),
    "cg": (lambda a, b: jsp.sparse.linalg.cg(a, b)[0], "spd 4", (4,)),
    **each(jnp.linalg, "inv det slogdet cholesky eigvalsh pinv cond matrix_rank", "spd 5"),
    **each(jnp.linalg, "solve", "spd 3 5", (3, 5, 2)),
    **each(jnp.linalg, "lstsq", (6, 3), (6,)),
    **each(jnp.linalg, "qr svdvals", (5, 3)),
}

RANDOM = {
    **on_each(
        random, "normal uniform exponential gumbel laplace bits", lambda f, k: f(k, M), "key"
    ),
    **on_each(random, "gamma poisson t", lambda f, k: f(k, 3.0, V), "key"),
    **each(random, "split", "key"),
    **each(random, "permutation categorical", "key", V),
    **each(random, "bernoulli dirichlet", "key", "unit 5"),
    "randint": (lambda k: random.randint(k, M, -3, 900), "key"),
    "fold_in": (lambda k, i: random.fold_in(k, i), "key", np.int32(4)),
    "choice": (lambda k, x: random.choice(k, x, (3,), replace=False), "key", V),
    "multivariate": (lambda k, c: random.multivariate_normal(k, jnp.zeros(3), c), "key", "spd 3"),
    "rbg": (lambda k: random.bits(k, M), random.key(1, impl="rbg")),
}

TRANSFORMED = {
    "grad.matmul": (summed_grad(jnp.matmul), S, M),
    "grad.sort": (summed_grad(jnp.sort), V),
    "grad.take": (summed_grad(lambda x, i: x[i]), V, "int 9"),
    "grad.conv": (summed_grad(lambda k, x: lax.conv(x, k / 9, (1, 1), "SAME")), KERNEL, IMAGE),
    "grad.max_pool": (summed_grad(LAX["max_pool"][0]), IMAGE),
    "grad.scan": (summed_grad(lambda xs: LAX["scan"][0](xs)[1]), M),
    "grad.solve": (summed_grad(jnp.linalg.solve), "spd 4", (4,)),
    "grad.cholesky": (summed_grad(jnp.linalg.cholesky), "spd 4"),
    "grad.eigvalsh": (jax.grad(lambda a: jnp.log(jnp.linalg.eigvalsh(a)).sum()), "spd 4"),
    "grad.remat": (summed_grad(jax.checkpoint(lambda x: jnp.tanh(x @ x))), S),
    "grad.float0": (jax.grad(lambda i, x: (x * i).sum(), (0, 1), allow_int=True), "int 7", V),
    "hessian": (jax.hessian(jax.nn.logsumexp), V),
    "jacfwd": (jax.jacfwd(lambda x: jnp.outer(jnp.sin(x), x[:2])), (3,)),
    "vmap.cond": (jax.vmap(LAX["cond"][0]), M),
    "vmap.while": (jax.vmap(LAX["while"][0]), M),
    "vmap.inv": (jax.vmap(jnp.linalg.inv), "spd 6 3"),
    "vmap.slice": (jax.vmap(LAX["dynamic_slice"][0]), (3, 4, 5), "int 3 2"),
    "vmap.random": (lambda k: jax.vmap(random.normal)(random.split(k, 5)), "key"),
    "vmap.grad": (jax.vmap(summed_grad(lambda w, x: x @ w), (None, 0)), M, (6, 4)),
}

NARROW_TYPES = (
    "bfloat16 float16 float8_e3m4 float8_e4m3 float8_e4m3fn float8_e4m3fnuz float8_e4m3b11fnuz "
    "float8_e5m2 float8_e5m2fnuz float4_e2m1fn int4 uint4 int8 uint16 bool"
)
TYPES = {
    **{
        f"type.{name}": (lambda x: (x[::-1], x.astype(jnp.float32) + 1), f"{name} 5")
        for name in NARROW_TYPES.split()
    },
    "type.float8_e8m0fnu": (lambda x: x.astype(jnp.float8_e8m0fnu), 2 ** np.float32([-3, 0, 5])),
    "type.bfloat16_matmul": (lambda x: x @ x.T, "bfloat16 3 4"),
    "type.complex64": (lambda z: (jnp.exp(z) / z, abs(z)), "complex 5"),
    "x64.float": (lambda x: jnp.linalg.solve(x, jnp.exp(x / 9)), "float64 4 4"),
    "x64.int": (lambda x: x * 2**40 + 1, "int64 5"),
    "x64.complex": (lambda x: jnp.sqrt(x + 2j), "float64 5"),
    "x64.random": (lambda k: random.normal(k, V), "key"),
}


class Network(nn.Module):
    @nn.compact
    def __call__(self, x):
        x = nn.LayerNorm()(nn.gelu(nn.Conv(8, (3,))(x)))
        x = x + nn.MultiHeadDotProductAttention(2)(x)
        return nn.Dense(2)(nn.RNN(nn.GRUCell(4))(x))


def flax_forward(key, x):
    return Network().apply(Network().init(key, x), x)


def adam_steps(w, x):
    optimizer = optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(0.01))

    def step(carry, _):
        w, state = carry
        updates, state = optimizer.update(jax.grad(lambda w: jnp.mean((x @ w) ** 2))(w), state, w)
        return (optax.apply_updates(w, updates), state), None

    return lax.scan(step, (w, optimizer.init(w)), length=5)[0][0]


def pendulum(y0):
    term = diffrax.ODETerm(lambda t, y, _: jnp.stack([y[1], -jnp.sin(y[0])]))
    return diffrax.diffeqsolve(term, diffrax.Tsit5(), 0, 2, 0.1, y0, throw=False).ys


LIBRARIES = {
    "flax": (flax_forward, "key", T),
    "optax": (adam_steps, M, (6, 4)),
    "diffrax": (pendulum, (2,)),
    "diffrax.grad": (summed_grad(pendulum), (2,)),
}

PROGRAMS = NUMPY | LAX | SCIPY | RANDOM | TRANSFORMED | TYPES | LIBRARIES
