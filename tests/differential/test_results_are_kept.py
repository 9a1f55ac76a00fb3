from tests.differential.comparing import compare


def test_no_safe_fix_prefix_or_merge_changes_a_result():
    harms, counts = compare(range(300))
    assert harms == []
    assert min(counts["loaded"], counts["fixed"], counts["merged"]) > 150


def test_a_shape_that_a_merge_clears_keeps_no_size_that_is_in_doubt():
    harms, counts = compare([9544, 9545])
    assert (harms, counts["merged"]) == ([], 1)


def test_no_shape_is_written_for_a_value_that_an_initializer_in_a_branch_hides():
    harms, counts = compare([13651])
    assert (harms, counts["fixed"]) == ([], 1)
