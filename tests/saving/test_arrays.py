"""Arrays of numbers in a saved forest."""

import pytest

from ftree.saving.arrays import packed, whole


@pytest.mark.parametrize(
    ("number", "narrowest"),
    [(255, "uint8"), (-1, "int8"), (2**31 - 1, "int32"), (2**31, "int64"), (-(2**40), "int64")],
)
def test_whole_numbers_of_any_size_come_back_from_their_narrowest_type(number, narrowest):
    array = packed([1, number])
    assert array.type == narrowest
    assert whole(array, "numbers", 2).tolist() == [1, number]
