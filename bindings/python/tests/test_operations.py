"""The random generators and the tensor operations, on NumPy arrays."""

import pickle
import re

import numpy as np
import pytest
from arbolet.random import Multinomial, Philox, RandomNormal, SystemRandom
from arbolet.tensor import is_empty, nonzero, sparse_to_dense, string_split
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats


def test_the_unity_streams_give_the_values_of_dotnet_and_ml_agents():
    generator = SystemRandom(2018)
    assert [generator.next_int() for _ in range(2)] == [2105666350, 2010250114]
    assert np.float64(SystemRandom(1982).next_double()).view(np.uint64) == 0x3FC62BF1102C57E2
    noise = RandomNormal(1982).normal((1, 3, 4, 2), np.float32)
    assert noise.dtype == np.float32 and noise.shape == (1, 3, 4, 2)
    assert_allclose(noise.flat[:3], [-0.4315872, -1.11074, 0.3414804], atol=1e-5)
    assert RandomNormal(1982, 5, 2).next_double() == pytest.approx(5 - 2 * 0.4315872)

    logits = np.where([[0, 0, 1, 0, 1], [1, 0, 0, 1, 0]], -1, -1000)
    assert Multinomial(2020).sample_logits(logits, [3, 2]).tolist() == [[2, 1], [0, 0]]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_philox_is_normal_and_seeks_and_fills_any_layout(dtype):
    generator = Philox(7, stream=1)
    values = generator.normal(20_000, 3, 2, dtype)
    assert stats.kstest(values, stats.norm(3, 2).cdf).pvalue > 0.01
    assert generator == Philox(7, 1, 20_000)
    generator.position = 100
    canvas = np.zeros((4, 6), dtype)
    generator.fill(canvas[::-1, ::2].T, 3, 2)
    assert_array_equal(canvas[::-1, ::2].T.ravel(), values[100:112])
    assert not canvas[:, 1::2].any()


def test_a_multinomial_draws_from_a_generator_that_is_kept():
    generator = Philox(1)
    logits = np.log(np.tile([1, 2, 3, 4], (9000, 1)))
    actions = Multinomial(generator).sample_logits(logits, allowed=logits != np.log(2))
    assert generator.position == 9000
    assert_allclose(np.bincount(actions[:, 0]) / 9000, [1 / 8, 0, 3 / 8, 4 / 8], atol=0.02)


@pytest.mark.parametrize(
    ("generator", "draw"),
    [
        (Philox(3), lambda generator: generator.normal(3).tolist()),
        (SystemRandom(3), SystemRandom.next_int),
        (RandomNormal(3, 1, 2), RandomNormal.next_double),
        (Multinomial(3), lambda generator: generator.sample(np.arange(1000))),
    ],
)
def test_a_pickled_generator_goes_on_where_it_was(generator, draw):
    first = draw(generator)
    assert draw(pickle.loads(pickle.dumps(generator))) == draw(generator) != first


def test_bad_draws_are_refused():
    with pytest.raises(TypeError, match="I32"):
        Philox(0).fill(np.zeros(3, np.int32))
    with pytest.raises(ValueError, match="read-only"):
        RandomNormal(0).fill(np.broadcast_to(0.0, 3))
    with pytest.raises(ValueError, match="deviation"):
        Philox(0).normal(3, stddev=-1)
    with pytest.raises(ValueError, match="do not add up"):
        Multinomial(0).sample_logits(np.zeros((2, 6)), [1, 2])
    with pytest.raises(ValueError, match="no choice has any weight"):
        Multinomial(0).sample([0, 0])


@pytest.mark.parametrize("dtype", ["?", "b", "H", "q", "e", "f", "d", ">f", "g", "D"])
@pytest.mark.parametrize("shape", [(9,), (4, 5), (3, 4, 5), (10, 3, 0)])
def test_nonzero_is_numpys(dtype, shape):
    choices = [0, -0.0, 1, np.nan, 1e-42] if np.dtype(dtype).kind in "fc" else [0, 1, 100]
    x = np.random.default_rng(0).choice(choices, shape).astype(dtype)
    for view in (x, x[::-2].T):
        assert_array_equal(nonzero(view), np.argwhere(view).astype(np.int64), strict=True)
        parts = nonzero(x=view, as_tuple=True)
        assert isinstance(parts, tuple)
        assert_array_equal(parts, np.nonzero(view))


def test_scalars_and_empty_tensors():
    assert nonzero(np.array(2.0)).shape == (1, 0)
    assert nonzero(np.array(0), True) == ()
    assert_array_equal(is_empty(x=np.zeros((2, 0), bool), name="n"), np.array(True), strict=True)
    assert not is_empty(np.array(0.0))


@pytest.mark.parametrize("operation", [is_empty, nonzero])
@pytest.mark.parametrize("x", [[1, 2], 3, None, np.array(["a"])])
def test_what_is_not_a_tensor_is_a_type_error(operation, x):
    with pytest.raises(TypeError, match="x must"):
        operation(x)


TEXTS = ["a b,c", "", " é,,x  y ", "one;two,"]


@pytest.mark.parametrize(
    ("keywords", "split"),
    [
        ({}, str.split),
        ({"separator": ","}, lambda text: text.split(",")),
        ({"separator": " ", "max_splits": 1}, lambda text: text.split(" ", 1)),
        ({"separator": ",;", "any_of": True}, lambda text: re.split("[,;]", text)),
        ({"separator": ",", "keep_empty": False}, lambda text: re.findall("[^,]+", text)),
    ],
)
def test_strings_split_as_pythons_do_and_become_dense(keywords, split):
    dense = sparse_to_dense(*string_split(np.reshape(TEXTS, (2, 2)), **keywords), "-")
    expected = [split(text) for text in TEXTS]
    width = max(map(len, expected))
    assert dense.shape == (2, 2, width)
    assert dense.reshape(4, -1).tolist() == [row + ["-"] * (width - len(row)) for row in expected]


def test_bytes_stay_bytes():
    assert sparse_to_dense(*string_split([b"\xff a", b"b"])).tolist() == [
        [b"\xff", b"a"],
        [b"b", b""],
    ]


@pytest.mark.parametrize("dtype", ["?", "h", "f", "d", "D", "U1"])
def test_sparse_values_keep_their_type(dtype):
    values = np.array([1, 2, 3]).astype(dtype)
    expected = np.zeros((2, 3), dtype)
    expected[[0, 1], [2, 0]] = values[1:]
    dense = sparse_to_dense([[1, 0], [0, 2], [1, 0]], values, (2, 3), ascending=False)
    assert_array_equal(dense, expected, strict=True)


def test_bad_indices_are_refused():
    assert sparse_to_dense([1], [5], [3], -1).tolist() == [-1, 5, -1]
    with pytest.raises(IndexError, match="entry 1 has index 3"):
        sparse_to_dense([0, 3], [1, 2], [3])
    with pytest.raises(ValueError, match="must ascend"):
        sparse_to_dense([2, 0], [1, 2], [3])
    with pytest.raises(TypeError, match="integers"):
        sparse_to_dense([0.5], [1], [3])
