"""Fetches distilgpt2, and exports one step of it. Usage: export.py FOLDER"""

import pathlib
import sys

import jax
import jax.numpy as jnp
from huggingface_hub import hf_hub_download
from jax import Array
from safetensors.numpy import load_file

LAYERS, HEADS, WIDTH, CONTEXT = 6, 12, 768, 128
Weights = dict[str, Array]


def step(
    token: Array, position: Array, cache: Array, weights: Weights
) -> tuple[Array, Array, Array]:
    """Gives the likeliest next token, the next position, and the cache with this token in it."""

    def norm(x: Array, name: str) -> Array:
        scaled = jax.nn.standardize(x, epsilon=1e-5) * weights[f"transformer.{name}.weight"]
        return scaled + weights[f"transformer.{name}.bias"]

    def dense(x: Array, name: str) -> Array:
        return x @ weights[f"transformer.{name}.weight"] + weights[f"transformer.{name}.bias"]

    embeddings = weights["transformer.wte.weight"]
    x = embeddings[token] + weights["transformer.wpe.weight"][position]
    for layer in range(LAYERS):
        block = f"h.{layer}"
        projected = dense(norm(x, f"{block}.ln_1"), f"{block}.attn.c_attn").reshape(3, HEADS, -1)
        cache = cache.at[layer, :, :, position].set(projected[1:])
        keys, values = cache[layer]
        scores = jnp.einsum("htd,hd->ht", keys, projected[0]) / (WIDTH // HEADS) ** 0.5
        attention = jax.nn.softmax(scores, where=jnp.arange(CONTEXT) <= position)
        x += dense(jnp.einsum("ht,htd->hd", attention, values).ravel(), f"{block}.attn.c_proj")
        hidden = jax.nn.gelu(dense(norm(x, f"{block}.ln_2"), f"{block}.mlp.c_fc"))
        x += dense(hidden, f"{block}.mlp.c_proj")
    return jnp.argmax(embeddings @ norm(x, "ln_f")), position + 1, cache


def empty_cache() -> Array:
    return jnp.zeros((LAYERS, 2, HEADS, CONTEXT, WIDTH // HEADS))


if __name__ == "__main__":
    folder = pathlib.Path(sys.argv[1])
    for name in ["model.safetensors", "vocab.json", "merges.txt"]:
        hf_hub_download("distilbert/distilgpt2", name, local_dir=folder)
    arguments = jnp.int32(0), jnp.int32(0), empty_cache(), load_file(folder / "model.safetensors")
    exported = jax.export.export(jax.jit(step), platforms=["cpu", "cuda"])(*arguments)
    (folder / "step.jaxexport").write_bytes(exported.serialize())
