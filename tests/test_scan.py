import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rnktm_bench.generators.mocap import scan as scanning
from rnktm_bench.generators.mocap.scan import scan


@given(st.lists(st.floats(-1e9, 1e9)), st.sampled_from(["{:f}", "{:+.3f}", "{:g}", "{:.4E}"]))
def test_numbers_as_exporters_write_them_are_read_exactly(values, style):
    words = [style.format(value if abs(value) > 1e-9 else 0) for value in values]
    assert scan(" ".join(words)).numbers.tolist() == [float(word) for word in words]


@given(st.text("0123456789+-.eE", min_size=1, max_size=30))
def test_a_number_is_whatever_python_takes_for_one(word):
    try:
        expected = float(word)
    except ValueError:
        expected = np.nan
    (number,), (hashed,), _ = scan(word)
    assert bool(hashed) == np.isnan(expected)
    np.testing.assert_allclose(*np.clip([number, expected], -1e200, 1e200), rtol=1e-15, atol=1e-200)


@pytest.mark.parametrize("at_once", [1, 2, 1000])
def test_lines_comments_and_case(monkeypatch, at_once):
    monkeypatch.setattr(scanning, "_TOKENS_AT_ONCE", at_once)
    numbers, words, begins_line = scan("Root 1#2\r\n\n  # 3\rROOT\t-4.48953e-011 roof")
    np.testing.assert_array_equal(numbers, [np.nan, 1, np.nan, -4.48953e-11, np.nan])
    assert begins_line.tolist() == [True, False, True, False, False]
    assert words[0] == words[2] != words[4]
