"""Other people's models: MuJoCo's humanoid, and all-MiniLM-L6-v2 with its published weights."""

import pathlib
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import programs
from jax import Array
from programs import Program


def settled_humanoid() -> tuple[Any, Any]:
    """MuJoCo's model and data, once the feet are on the floor."""
    import mujoco
    from mujoco import mjx

    scene = pathlib.Path(mjx.__file__).parent / "test_data/humanoid/humanoid.xml"
    model = mujoco.MjModel.from_xml_path(str(scene))
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data, 100)
    return model, data


def humanoid() -> Program:
    """A step that takes and gives every leaf of mjx.Data."""
    from mujoco import mjx

    model, data = settled_humanoid()
    on_device = mjx.put_model(model)
    leaves, tree = jax.tree.flatten(mjx.put_data(model, data))

    def step(*state: Array) -> Any:
        return jax.tree.leaves(mjx.step(on_device, tree.unflatten(state)))

    return step, [np.asarray(leaf) for leaf in leaves]


def humanoid_x64() -> Program:
    step, state = humanoid()
    return jax.vmap(step), [np.stack([leaf] * 64) for leaf in state]


def minilm_weights(dtype: Any) -> dict[str, np.ndarray]:
    """In int8, each row of the encoder's matrices has a scale, and the rest stay in float32."""
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    path = hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors")
    weights = {}
    for name, value in load_file(path).items():
        if "pooler" in name or "position_ids" in name:
            continue
        if dtype != jnp.int8:
            value = value.astype(dtype)
        elif name.startswith("encoder") and value.ndim == 2:
            weights[name + "_scale"] = scale = np.abs(value).max(1) / 127
            value = np.round(value / scale[:, None]).astype(dtype)
        weights[name] = value
    return weights


def minilm(dtype: Any, tokens: int = 128) -> Program:
    weights = minilm_weights(dtype)

    def embed(ids: Array, *values: Array) -> Array:
        w = dict(zip(weights, values, strict=True))

        def norm(x: Array, name: str) -> Any:
            y = x.astype(jnp.float32)
            y = (y - y.mean(-1, keepdims=True)) * jax.lax.rsqrt(y.var(-1, keepdims=True) + 1e-12)
            return y.astype(x.dtype) * w[name + ".LayerNorm.weight"] + w[name + ".LayerNorm.bias"]

        def dense(x: Array, name: str) -> Any:
            if dtype != jnp.int8:
                return x @ w[name + ".weight"].T + w[name + ".bias"]
            scale = jnp.abs(x).max(-1, keepdims=True) / 127
            whole = jnp.round(x / scale).astype(dtype)
            y = jnp.dot(whole, w[name + ".weight"].T, preferred_element_type=jnp.int32)
            return y * scale * w[name + ".weight_scale"] + w[name + ".bias"]

        def table(name: str) -> Array:
            return w[f"embeddings.{name}_embeddings.weight"]

        x = table("word")[ids] + table("position")[:tokens] + table("token_type")[0]
        x = norm(x, "embeddings")
        for layer in (f"encoder.layer.{i}." for i in range(6)):
            q, k, v = (
                dense(x, layer + "attention.self." + part).reshape(tokens, 12, 32)
                for part in ["query", "key", "value"]
            )
            mixed = jax.nn.dot_product_attention(q, k, v).reshape(tokens, 384)
            x = norm(x + dense(mixed, layer + "attention.output.dense"), layer + "attention.output")
            hidden = jax.nn.gelu(dense(x, layer + "intermediate.dense"), approximate=False)
            x = norm(x + dense(hidden, layer + "output.dense"), layer + "output")
        return x.astype(jnp.float32).mean(0)

    return embed, [programs.rng.integers(1000, 9000, tokens, np.int32), *weights.values()]


def minilm_f32() -> Program:
    return minilm(jnp.float32)


def minilm_bf16() -> Program:
    return minilm(jnp.bfloat16)


def minilm_int8() -> Program:
    return minilm(jnp.int8)


ROBOTS = [humanoid, humanoid_x64]
# The first argument of each is its input, and the rest are weights.
NETWORKS = [minilm_f32, minilm_bf16, minilm_int8]
