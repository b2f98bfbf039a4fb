"""PJRUN_RANDOM_PROGRAMS sets how many run. A failure prints the smallest program that shows it."""

import itertools
import os
import re

import jax
import numpy as np
import pytest
from harness import export
from random_programs.forms import as_function, case_for, exported
from random_programs.program import FORMS, random_program
from random_programs.shrink import shrink

COUNT = int(os.environ.get("PJRUN_RANDOM_PROGRAMS", 120))

# Every op that JAX emits for the CPU, apart from those of effects, which have no values to check,
# and those that need a symbolic padding, which test_symbolic_shapes.py has.
JAX_OPS = """
    abs add all_gather all_reduce all_to_all and atan2 bitcast_convert broadcast_in_dim case cbrt
    ceil clamp collective_permute compare complex composite concatenate constant convert convolution
    cosine count_leading_zeros custom_call divide dot_general dynamic_broadcast_in_dim
    dynamic_gather dynamic_iota dynamic_reshape dynamic_slice dynamic_update_slice exp2
    exponential exponential_minus_one fft floor fma gather get_dimension_size imag iota is_finite
    log log2 log_plus_one maximum minimum multiply negate not optimization_barrier or pad
    partition_id popcnt power real real_dynamic_slice reduce reduce_precision reduce_scatter
    reduce_window remainder reshape reverse rng rng_bit_generator round_nearest_afz
    round_nearest_even rsqrt scatter select select_and_scatter shift_left shift_right_arithmetic
    shift_right_logical sign sine slice sort sqrt subtract tan tanh transpose triangular_solve while
    xor
"""
COLLECTIVES = [
    "all_gather",
    "all_reduce",
    "all_to_all",
    "collective_permute",
    "partition_id",
    "reduce_scatter",
]


def fault_in(pjrun, program, engines):
    """The engine that fails and its message, if any does."""
    case = case_for(program)
    np.savez(pjrun.folder / "expected.npz", *case.expected)
    for engine in engines:
        options = ["--expect", "expected.npz", "--tolerance", 0, "--engine", engine, "--no-cache"]
        options += ["--threads", 3]
        options += ["--flag", "pjrun_lanes=always"] * (program.form == "lanes" and engine != "pjrt")
        with jax.enable_x64():
            done = pjrun.run(case.model, case.args, *options)
        if done.returncode != 0:
            return engine, done.stderr
    return None


def describe(program):
    function, args = as_function(program)
    with jax.enable_x64(program.form == "x64"), np.printoptions(threshold=64):
        model = export(function, *args)
        used = [args[i] for i in model.module_kept_var_idx]
        return f"{function.lower(*args).as_text()}\nwith {used}"


@pytest.mark.parametrize("seed", range(COUNT))
def test_matches_jax(pjrun, seed):
    program = random_program(seed)
    own_engine = (
        "auto" if program.form in ("huge", "lanes") else "direct"
    )  # Only "auto" has threads.
    engines = ["pjrt"] if program.form.startswith("shard") else [own_engine, "pjrt"]
    if fault := fault_in(pjrun, program, engines):
        engine = fault[0]
        smallest = shrink(program, lambda simpler: fault_in(pjrun, simpler, [engine]))
        message = fault_in(pjrun, smallest, [engine])[1]
        pytest.fail(f"{program.form} on {engine}: {message}\n{describe(smallest)}", pytrace=False)
    if seed % 50 == 0:
        jax.clear_caches()


def test_the_programs_have_every_op():
    missing = set(JAX_OPS.split())
    # Only one form has collectives, so it gets as many turns as all the others.
    sharded = itertools.count(FORMS.index("shard_map"), len(FORMS))
    for seed in itertools.chain.from_iterable(zip(range(600), sharded, strict=False)):
        if FORMS[seed % len(FORMS)] == "shard_map" and missing.isdisjoint(COLLECTIVES):
            continue
        text = exported(random_program(seed)).mlir_module()
        missing -= set(re.findall(r"stablehlo\.(\w+)", text))
        if not missing:
            break
    assert not missing


def test_shrinking_leaves_only_the_guilty_step():
    def ops_of(program):
        return re.findall(r"stablehlo\.(\w+)", exported(program).mlir_module())

    def fails(program):
        return "reduce_window" in ops_of(program)

    # A step inside a loop or a branch would stay there.
    programs = (p for p in map(random_program, range(500)) if not any(s.blocks for s in p.steps))
    program = next(p for p in programs if p.form == "export" and len(ops_of(p)) > 100 and fails(p))
    smallest = shrink(program, fails)
    assert fails(smallest)
    assert len(ops_of(smallest)) < 20
