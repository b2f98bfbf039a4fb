import concurrent.futures
import gc
import pathlib
import pickle

import jax.numpy as jnp
import numpy as np
import pjrun
import pytest

PARAMS = {"w": np.arange(6, dtype=np.float32).reshape(2, 3), "b": np.float32([1, 2])}
X = np.float32([1, 0, -1])


def dense(params, x):
    return params["w"] @ x + params["b"]


@pytest.fixture(scope="module")
def model():
    return pjrun.export(dense, PARAMS, X)


class OnlyDlpack:
    def __dlpack__(self, **options):
        return X.__dlpack__(**options)

    def __dlpack_device__(self):
        return X.__dlpack_device__()


@pytest.mark.parametrize("engine", ["direct", "pjrt"])
def test_takes_arrays_as_users_have_them(model, engine):
    function = pjrun.load(model, engine=engine)
    assert function.engine == engine
    forms = [
        X,
        X.tolist(),
        X.astype(float),
        X.astype(">f4"),
        X.repeat(2)[::2],
        jnp.array(X),
        OnlyDlpack(),
    ]
    for x in forms:
        assert function(PARAMS, x).tolist() == dense(PARAMS, X).tolist()
        assert function(
            PARAMS["b"], np.asfortranarray(PARAMS["w"]), x if hasattr(x, "shape") else X
        ).tolist() == [-1, 0]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ((PARAMS,), r"takes \(params, x\), and was given 1"),
        (({"w": PARAMS["w"]}, X), "params lacks b"),
        ((PARAMS | {"c": 1}, X), "params has c"),
        ((X, X), "params must have the parts b, w"),
        ((PARAMS, X[:2]), r"\(x\) must be float32\[3\], and was given float32\[2\]"),
        ((PARAMS, X.astype(np.int32)), r"was given int32\[3\]"),
        ((PARAMS, "text"), "x must be an array of float32"),
    ],
)
def test_a_wrong_argument_gives_one_clear_error(model, args, message):
    with pytest.raises(pjrun.Error, match=message) as caught:
        pjrun.load(model)(*args)
    assert caught.value.code == "invalid_argument"


def test_integers_are_narrowed_only_if_they_fit():
    function = pjrun.load(pjrun.export(lambda i: i + 1, np.int32(0)))
    assert function(np.int64(4)) == function(4) == 5
    for wrong in [2**40, 1.5]:
        with pytest.raises(pjrun.Error):
            function(wrong)


def test_narrow_types_come_back_as_they_are():
    values = [
        np.array([1, 3], dtype)
        for dtype in (jnp.bfloat16, jnp.float8_e4m3fn, jnp.int4, bool, np.complex64)
    ]
    for found, wanted in zip(
        pjrun.load(pjrun.export(lambda *x: x, *values))(*values), values, strict=True
    ):
        assert found.dtype == wanted.dtype and found.tolist() == wanted.tolist()


def test_weights_are_bound_or_folded(model):
    np.savez("weights.npz", **PARAMS)
    assert pjrun.load(model, weights="weights.npz", fold=True)(X).tolist() == [-1, 0]
    function = pjrun.load(model, weights={"params": PARAMS})
    assert function(X).tolist() == function(x=X).tolist() == [-1, 0]
    function.bind({"b": np.float32([0, 0])})
    assert function(X).tolist() == [-2, -2]


def test_views_are_the_calls_own_memory_and_keep_it_alive(model):
    call = pjrun.load(model).prepare(PARAMS, X)
    x, y = call.input("x"), call.output(0)
    x[:] = 0, 1, 0
    with pytest.raises(pjrun.Error):
        call.set_inputs({"b": [9, 9], "w": PARAMS["w"]}, [1])
    call.run()
    del call
    gc.collect()
    assert y.tolist() == [2, 6] and not y.flags.writeable


def test_large_arguments_are_read_afresh_wherever_they_are():
    x = np.ones(100_000, np.float32)
    function = pjrun.load(pjrun.export(lambda x: x[::1000] * 2, x))
    for given in [x, np.full(200_000, 3, np.float32)[::2], x + 1, x.astype(float) * 5, x]:
        assert function(given).tolist() == (given[::1000] * 2).tolist()


def test_threads_share_a_function(model):
    function = pjrun.load(model, weights=PARAMS)
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda i: function(X * i)[0], range(2000)))
    assert found == [1 - 2 * i for i in range(2000)]


def test_text_loads_and_a_pickle_does_not():
    text = b"""func.func @main(%x: tensor<i32>) -> (tensor<i32>, tensor<i32>) {
        return %x, %x : tensor<i32>, tensor<i32> }"""
    assert pjrun.load(text)(3) == (3, 3)
    pathlib.Path("model").write_bytes(pickle.dumps(print))
    with pytest.raises(pjrun.Error, match="pickle"):
        pjrun.load("model")
    with pytest.raises(pjrun.Error) as caught:
        pjrun.load("absent")
    assert caught.value.code == "not_found"
