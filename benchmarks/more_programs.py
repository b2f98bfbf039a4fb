"""Ten control-size programs from other fields."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax, random
from programs import Program, normal

SEED = np.array([0, 7], np.uint32)


def doubles(*shape: int, scale: float = 1.0) -> np.ndarray:
    return normal(*shape, scale=scale).astype(np.float64)


def equalizer() -> Program:
    """Four biquads in series, on a block of eight channels."""

    def f(samples: Array, coefficients: Array, state: Array) -> Any:
        def tick(state: Array, x: Array) -> Any:
            after = []
            for (b0, b1, b2, a1, a2), (z1, z2) in zip(coefficients, state, strict=True):
                y = b0 * x + z1
                after.append(jnp.stack([b1 * x - a1 * y + z2, b2 * x - a2 * y]))
                x = y
            return jnp.stack(after), x

        return lax.scan(tick, state, samples)

    low_pass = np.float32([0.2, 0.4, 0.2, -0.4, 0.2])
    return f, [normal(256, 8), low_pass + normal(4, 5, scale=0.01), normal(4, 2, 8)]


def mel_frame() -> Program:
    def f(samples: Array, filters: Array) -> Array:
        power = jnp.abs(jnp.fft.rfft(samples * jnp.hanning(512))) ** 2
        return jnp.log(filters @ power + 1e-6)

    return f, [normal(512), np.abs(normal(40, 257))]


def hmc() -> Program:
    """One transition for a logistic regression, in float64."""

    def f(seed: Array, start: Array, x: Array, y: Array) -> Array:
        def energy(w: Array) -> Array:
            return jax.nn.softplus(-y * (x @ w)).sum() + w @ w / 2

        def leapfrog(_: Array, state: Any) -> Any:
            w = state[0] + 0.01 * state[1]
            p = state[1] - 0.02 * jax.grad(energy)(w)
            return w + 0.01 * p, p

        kick, accept = random.split(seed)
        momentum = random.normal(kick, start.shape)
        w, p = lax.fori_loop(0, 10, leapfrog, (start, momentum))
        gain = energy(start) + momentum @ momentum / 2 - energy(w) - p @ p / 2
        return jnp.where(jnp.log(random.uniform(accept)) < gain, w, start)

    return f, [SEED, doubles(8, scale=0.1), doubles(64, 8), np.sign(doubles(64))]


def metropolis() -> Program:
    """A hundred steps on a banana-shaped density, in float64."""

    def log_density(x: Array) -> Array:
        return -(x[0] ** 2) / 8 - (x[1] - x[0] ** 2 / 4) ** 2

    def advance(x: Array, key: Array) -> Any:
        move, accept = random.split(key)
        proposal = x + random.normal(move, (2,))
        is_taken = jnp.log(random.uniform(accept)) < log_density(proposal) - log_density(x)
        return jnp.where(is_taken, proposal, x), x

    return (lambda seed, x: lax.scan(advance, x, random.split(seed, 100))[1]), [SEED, doubles(2)]


def gru() -> Program:
    def f(inputs: Array, from_input: Array, from_state: Array) -> Array:
        def cell(h: Array, x: Array) -> Any:
            xr, xz, xn = jnp.split(x @ from_input, 3)
            hr, hz, hn = jnp.split(h @ from_state, 3)
            keep = jax.nn.sigmoid(xz + hz)
            h = keep * h + (1 - keep) * jnp.tanh(xn + jax.nn.sigmoid(xr + hr) * hn)
            return h, h

        return lax.scan(cell, jnp.zeros(32), inputs)[1]

    return f, [normal(50, 12), normal(12, 96, scale=0.2), normal(32, 96, scale=0.2)]


def lstm_cell() -> Program:
    def f(x: Array, h: Array, c: Array, weights: Array, bias: Array) -> Any:
        write, forget, show, new = jnp.split(weights @ jnp.concatenate([x, h]) + bias, 4)
        c = jax.nn.sigmoid(forget) * c + jax.nn.sigmoid(write) * jnp.tanh(new)
        return jax.nn.sigmoid(show) * jnp.tanh(c), c

    return f, [normal(16), normal(48), normal(48), normal(192, 64, scale=0.1), normal(192)]


def inverse_kinematics() -> Program:
    """Ten damped least-squares steps for a seven-joint arm, in float64."""

    def hand(angles: Array) -> Array:
        pose = jnp.eye(4)
        for joint, angle in enumerate(angles):
            c, s, twist = jnp.cos(angle), jnp.sin(angle), (-1.0) ** joint
            pose @= jnp.array(
                [[c, 0, s * twist, 0], [s, 0, -c * twist, 0], [0, twist, 0, 0.2], [0, 0, 0, 1]]
            )
        return pose[:3, 3]

    def f(angles: Array, goal: Array) -> Array:
        def improve(_: Array, angles: Array) -> Array:
            jacobian = jax.jacfwd(hand)(angles)
            damped = jacobian @ jacobian.T + 0.01 * jnp.eye(3)
            return angles + jacobian.T @ jnp.linalg.solve(damped, goal - hand(angles))

        return lax.fori_loop(0, 10, improve, angles)

    return f, [doubles(7), np.array([0.3, 0.2, 0.4])]


def particle_filter() -> Program:
    """One update of 256 poses against four beacons, with systematic resampling."""

    def f(seed: Array, poses: Array, beacons: Array, ranges: Array) -> Any:
        drift, offset = random.split(seed)
        heading = jnp.stack([jnp.cos(poses[:, 2]), jnp.sin(poses[:, 2]), jnp.zeros(256)], 1)
        poses = poses + 0.1 * heading + 0.02 * random.normal(drift, poses.shape)
        distances = jnp.linalg.norm(poses[:, None, :2] - beacons, axis=-1)
        weights = jax.nn.softmax(-((distances - ranges) ** 2).sum(1))
        marks = (jnp.arange(256) + random.uniform(offset)) / 256
        return poses[jnp.searchsorted(jnp.cumsum(weights), marks)], weights @ poses

    return f, [SEED, normal(256, 3), normal(4, 2), 1 + np.abs(normal(4))]


def option_greeks() -> Program:
    """Black-Scholes prices and their gradients for 32 options, in float64."""

    def price(spot: Array, volatility: Array, years: Array, strike: Array) -> Array:
        spread = volatility * jnp.sqrt(years)
        d1 = (jnp.log(spot / strike) + 0.03 * years) / spread + spread / 2
        cdf = jax.scipy.stats.norm.cdf
        return spot * cdf(d1) - strike * jnp.exp(-0.03 * years) * cdf(d1 - spread)

    arguments = [base * np.exp(doubles(32, scale=0.2)) for base in (100, 0.3, 1, 100)]
    return jax.vmap(jax.value_and_grad(price, argnums=(0, 1, 2))), arguments


def viterbi() -> Program:
    def f(transitions: Array, emissions: Array) -> Array:
        def forward(scores: Array, emission: Array) -> Any:
            candidates = scores[:, None] + transitions
            return candidates.max(0) + emission, candidates.argmax(0)

        def backward(state: Array, came_from: Array) -> Any:
            return came_from[state], state

        scores, pointers = lax.scan(forward, emissions[0], emissions[1:])
        return lax.scan(backward, scores.argmax(), pointers, reverse=True)[1]

    return f, [normal(16, 16), normal(100, 16)]


OTHER_FIELDS = [
    equalizer, mel_frame, hmc, metropolis, gru, lstm_cell, inverse_kinematics, particle_filter,
    option_greeks, viterbi,
]  # fmt: skip
