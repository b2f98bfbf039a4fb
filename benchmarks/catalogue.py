"""Writes a program's export, inputs and JAX's results. Usage: catalogue.py FOLDER [NAME...]"""

import pathlib
import sys

import jax
import networks
import numpy as np
import programs
import robots
from batched import CONTROL_BATCHES, OTHER_BATCHES
from more_programs import OTHER_FIELDS
from operations import OPERATIONS

GROUPS = {
    "control": programs.CONTROL,
    "other": OTHER_FIELDS,
    "batches": CONTROL_BATCHES,
    "other batches": OTHER_BATCHES,
    "large": programs.LARGE,
    "robots": robots.ROBOTS,
    "networks": networks.NETWORKS,
    "operations": OPERATIONS,
    "lapack": programs.LAPACK,
}
BY_NAME = {make.__name__: make for group in GROUPS.values() for make in group}


def build(name: str) -> programs.Program:
    """It also sets JAX's precision to the program's."""
    programs.rng = np.random.default_rng(0)
    jax.config.update("jax_enable_x64", False)
    function, inputs = BY_NAME[name]()
    jax.config.update("jax_enable_x64", any(x.dtype == np.float64 for x in inputs))
    return function, inputs


def write(name: str, folder: pathlib.Path) -> None:
    function, inputs = build(name)
    jitted = jax.jit(function)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.jaxexport").write_bytes(jax.export.export(jitted)(*inputs).serialize())
    np.savez(folder / "inputs.npz", *inputs)
    np.savez(folder / "expected.npz", *jax.tree.leaves(jitted(*inputs)))


if __name__ == "__main__":
    for chosen in sys.argv[2:] or BY_NAME:
        write(chosen, pathlib.Path(sys.argv[1], chosen))
