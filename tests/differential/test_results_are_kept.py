import pytest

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


@pytest.mark.parametrize("seed", [2548, 53737])
def test_no_fix_is_safe_where_the_runtime_can_confuse_a_loop_input_with_an_outer_value(seed):
    harms, counts = compare([seed])
    assert (harms, counts["loaded"], counts["fixed"]) == ([], 1, 0)


def test_a_merge_that_ends_such_a_confusion_says_so_and_gives_the_true_result():
    harms, counts = compare([2547, 2548, 2549])
    assert (harms, counts["changed as the merge warned"]) == ([], 2)


@pytest.mark.parametrize("seed", [48504, 52733, 53660])
def test_no_fix_lets_a_wrong_shape_of_onnx_overrule_a_true_declaration(seed):
    harms, counts = compare([seed])
    assert (harms, counts["loaded"]) == ([], 1)


@pytest.mark.parametrize(
    "seeds",
    [
        pytest.param([9048, 9049], id="a joined size that is in doubt"),
        pytest.param([11099, 11100], id="a joined output without a shape"),
        pytest.param([14078, 14079], id="a constant named like an outer value"),
        pytest.param([16177, 16178, 16180], id="an axis name on a loop's stack"),
        pytest.param([22831, 22832], id="a stale shape that another had hidden"),
        pytest.param([28143, 28146], id="a stale shape in the second model"),
        pytest.param([51489, 51491], id="a frozen trip count that a stale shape had hidden"),
    ],
)
def test_a_merge_keeps_results(seeds):
    harms, counts = compare(seeds)
    assert (harms, counts["merged"]) == ([], len(seeds) - 1)
