"""Published networks, each in float32, bfloat16 and int8, with its weights as arguments."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import programs
from jax import Array, lax
from programs import Program

TOKENS = 128
Weights = dict[str, Any]


def checkpoint(model: str, dtype: Any, unused: list[str], quantised: list[str]) -> Weights:
    """Picks by parts of names. In int8, each output of a quantised matrix gets a scale."""
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    weights = {}
    for name, value in load_file(hf_hub_download(model, "model.safetensors")).items():
        if any(part in name for part in unused):
            continue
        if dtype != jnp.int8:
            value = value.astype(dtype)
        elif value.ndim >= 2 and any(part in name for part in quantised):
            scale = np.abs(value).max(tuple(range(1, value.ndim)), keepdims=True) / 127
            weights[name + "_scale"] = scale.ravel()
            value = np.round(value / scale).astype(dtype)
        weights[name] = value
    return weights


def multiply(product: Callable[..., Array], x: Array, w: Weights, name: str, axes: Any) -> Any:
    """For int8 weights it quantises x too, with one scale along those axes."""
    if w[name].dtype != jnp.int8:
        return product(x, w[name])
    scale = jnp.abs(x).max(axes, keepdims=True) / 127
    whole = jnp.round(x / scale).astype(jnp.int8)
    return product(whole, w[name], preferred_element_type=jnp.int32) * scale * w[name + "_scale"]


def dense(x: Array, w: Weights, name: str) -> Any:
    y = multiply(lambda a, b, **types: jnp.dot(a, b.T, **types), x, w, name + ".weight", -1)
    return y + w[name + ".bias"] if name + ".bias" in w else y


def with_weights(network: Callable[[Array, Weights], Array], x: Any, weights: Weights) -> Program:
    def function(x: Array, *values: Array) -> Array:
        return network(x, dict(zip(weights, values, strict=True)))

    return function, [x, *weights.values()]


def tokens() -> np.ndarray:
    return programs.rng.integers(1000, 9000, TOKENS, np.int32)


def minilm(dtype: Any) -> Program:
    def embed(ids: Array, w: Weights) -> Array:
        def norm(x: Array, name: str) -> Any:
            y = x.astype(jnp.float32)
            y = (y - y.mean(-1, keepdims=True)) * lax.rsqrt(y.var(-1, keepdims=True) + 1e-12)
            return y.astype(x.dtype) * w[name + ".LayerNorm.weight"] + w[name + ".LayerNorm.bias"]

        def table(name: str) -> Any:
            return w[f"embeddings.{name}_embeddings.weight"]

        x = table("word")[ids] + table("position")[:TOKENS] + table("token_type")[0]
        x = norm(x, "embeddings")
        for layer in (f"encoder.layer.{i}." for i in range(6)):
            q, k, v = (
                dense(x, w, layer + "attention.self." + part).reshape(TOKENS, 12, 32)
                for part in ["query", "key", "value"]
            )
            mixed = jax.nn.dot_product_attention(q, k, v).reshape(TOKENS, 384)
            x += dense(mixed, w, layer + "attention.output.dense")
            x = norm(x, layer + "attention.output")
            hidden = jax.nn.gelu(dense(x, w, layer + "intermediate.dense"), approximate=False)
            x = norm(x + dense(hidden, w, layer + "output.dense"), layer + "output")
        return x.astype(jnp.float32).mean(0)

    model = "sentence-transformers/all-MiniLM-L6-v2"
    weights = checkpoint(model, dtype, ["pooler", "position_ids"], ["encoder"])
    return with_weights(embed, tokens(), weights)


def t5(dtype: Any) -> Program:
    """The encoder of t5-small."""
    ahead = np.arange(TOKENS) - np.arange(TOKENS)[:, None]
    # Distances from 8 on share buckets, of growing widths.
    far = 8 + (2 * np.log2(np.maximum(abs(ahead), 8) / 8)).astype(int)
    buckets = np.where(abs(ahead) < 8, abs(ahead), np.minimum(far, 15)) + 16 * (ahead > 0)

    def encode(ids: Array, w: Weights) -> Array:
        def norm(x: Array, name: str) -> Any:
            power = (x.astype(jnp.float32) ** 2).mean(-1, keepdims=True)
            return (x * lax.rsqrt(power + 1e-6)).astype(x.dtype) * w[name + "layer_norm.weight"]

        x = w["shared.weight"][ids]
        table = w["encoder.block.0.layer.0.SelfAttention.relative_attention_bias.weight"]
        bias = table[buckets].transpose(2, 0, 1)
        for layer in (f"encoder.block.{i}.layer." for i in range(6)):
            y = norm(x, layer + "0.")
            q, k, v = (
                dense(y, w, layer + "0.SelfAttention." + part).reshape(TOKENS, 8, 64)
                for part in "qkv"
            )
            mixed = jax.nn.dot_product_attention(q, k, v, bias, scale=1).reshape(TOKENS, 512)
            x += dense(mixed, w, layer + "0.SelfAttention.o")
            hidden = jax.nn.relu(dense(norm(x, layer + "1."), w, layer + "1.DenseReluDense.wi"))
            x += dense(hidden, w, layer + "1.DenseReluDense.wo")
        return norm(x, "encoder.final_").astype(jnp.float32).mean(0)

    quantised = ["Dense", *(f"SelfAttention.{part}." for part in "qkvo")]
    weights = checkpoint("google-t5/t5-small", dtype, ["decoder"], quantised)
    return with_weights(encode, tokens(), weights)


def resnet18(dtype: Any) -> Program:
    def classify(image: Array, w: Weights) -> Array:
        def convolve(x: Array, name: str, norm: str, stride: int = 1) -> Any:
            def product(x: Array, kernel: Array, **types: Any) -> Array:
                padding = [(kernel.shape[-1] // 2,) * 2] * 2
                layout = "NHWC", "OIHW", "NHWC"
                return lax.conv_general_dilated(
                    x, kernel, (stride, stride), padding, dimension_numbers=layout, **types
                )

            y = multiply(product, x, w, name + ".weight", None) - w[norm + ".running_mean"]
            gain = w[norm + ".weight"] * lax.rsqrt(w[norm + ".running_var"] + 1e-5)
            return y * gain + w[norm + ".bias"]

        x = jax.nn.relu(convolve(image.astype(w["bn1.bias"].dtype), "conv1", "bn1", 2))
        edges = [(0, 0), (1, 1), (1, 1), (0, 0)]
        x = lax.reduce_window(x, -np.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), edges)
        for block in (f"layer{stage}.{i}." for stage in range(1, 5) for i in range(2)):
            shrinks = block + "downsample.0.weight" in w
            y = jax.nn.relu(convolve(x, block + "conv1", block + "bn1", 2 if shrinks else 1))
            if shrinks:
                x = convolve(x, block + "downsample.0", block + "downsample.1", 2)
            x = jax.nn.relu(x + convolve(y, block + "conv2", block + "bn2"))
        return jnp.asarray(dense(x.mean((1, 2)), w, "fc"), jnp.float32)

    weights = checkpoint("timm/resnet18.a1_in1k", dtype, ["num_batches"], ["layer"])
    return with_weights(classify, programs.normal(1, 224, 224, 3), weights)


def in_type(network: Callable[[Any], Program], dtype: Any, suffix: str) -> Callable[[], Program]:
    def make() -> Program:
        return network(dtype)

    make.__name__ = f"{network.__name__}_{suffix}"
    return make


# The first argument of each is its input, and the rest are weights.
NETWORKS = [
    in_type(network, dtype, suffix)
    for network in [minilm, t5, resnet18]
    for dtype, suffix in [(jnp.float32, "f32"), (jnp.bfloat16, "bf16"), (jnp.int8, "int8")]
]
