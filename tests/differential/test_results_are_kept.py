import pytest

from tests.differential.generator import STEPS
from tests.differential.operations import (
    OPERATIONS,
    compare,
    converting,
    expanding,
    extracting,
    fixing,
    fixing_a_dim,
    freeing_a_batch,
    merging,
    shaping_inputs,
)


@pytest.mark.parametrize("operation", OPERATIONS)
def test_no_safe_fix_and_no_edit_changes_a_result(operation):
    first = 50 * OPERATIONS.index(operation)
    harms, counts = compare(range(first, first + 50), [operation])
    assert harms == []
    assert counts[operation.__name__, "kept"] > 5


@pytest.mark.parametrize(
    ("operation", "seed"),
    [
        pytest.param(fixing_a_dim, 416, id="a stale size beside those that become known"),
        pytest.param(shaping_inputs, 584, id="an axis name on a loop's stack"),
        pytest.param(shaping_inputs, 3696, id="one stack loses a size and another gains one"),
        pytest.param(expanding, 5479, id="a port that overruled a stale shape"),
        pytest.param(expanding, 10441, id="a false axis name on a port that is read"),
        pytest.param(converting, 23010, id="a second definition that seems unread"),
        pytest.param(fixing_a_dim, 23550, id="a declared rank of an empty stack"),
        pytest.param(extracting, 25970, id="a shape for a value that an initializer hides"),
        pytest.param(extracting, 19749, id="a stale shape that a port which is left out had overruled"),
        pytest.param(expanding, 17671, id="a stale port that the runtime would reshape to"),
        pytest.param(fixing_a_dim, 12437, id="a value that only Shape and a taken branch read"),
        pytest.param(extracting, 16485, id="a name that only the order of the nodes kept apart"),
        pytest.param(freeing_a_batch, 7928, id="a stale size beside those that are corrected"),
        pytest.param(expanding, 601722, id="a false axis name on a buffer that a former output reuses"),
        pytest.param(expanding, 612565, id="a stale body input that a port's value_info had overruled"),
        pytest.param(converting, 611259, id="a stale rank that only the newer opset overrules"),
        pytest.param(fixing_a_dim, 602689, id="a corrected stack of a loop whose body would fail"),
        pytest.param(expanding, 703739, id="a port that is all that the runtime knows after an empty stack"),
        pytest.param(shaping_inputs, 803382, id="a body input that is an initializer too"),
        pytest.param(expanding, 909124, id="a corrected shape of a Squeeze that a branch reads"),
        pytest.param(expanding, 1007765, id="a size that is false for the default of an input"),
        pytest.param(converting, 1201882, id="a frozen size that is all that an empty stack has"),
        pytest.param(extracting, 1112628, id="a stale branch output that only a second inference overrules"),
        pytest.param(shaping_inputs, 1209458, id="a corrected shape beside an If that was optimized away"),
    ],
)
def test_an_edit_keeps_results(operation, seed):
    harms, counts = compare([seed], [operation])
    assert (harms, counts["loaded"]) == ([], 1)


@pytest.mark.parametrize(
    ("operation", "seed"),
    [
        pytest.param(expanding, 703536, id="clearing a frozen size would leave a 0 in an empty stack"),
        pytest.param(shaping_inputs, 705182, id="a true size would complete a false one, for Shape to fold"),
        pytest.param(shaping_inputs, 1308755, id="an If is decided before a value that an initializer hides"),
        pytest.param(fixing_a_dim, 1314500, id="an If is decided around a value that an initializer hides"),
    ],
)
def test_an_edit_that_would_change_a_result_is_refused(operation, seed):
    harms, counts = compare([seed], [operation])
    assert (harms, counts[operation.__name__, "refused"]) == ([], 1)


def test_no_shape_is_written_for_a_value_that_an_initializer_in_a_branch_hides():
    harms, counts = compare([13651], [fixing], STEPS)
    assert (harms, counts["fixing", "kept"]) == ([], 1)


@pytest.mark.parametrize("seed", [2548, 53737])
def test_no_fix_is_safe_where_the_runtime_can_confuse_a_loop_input_with_an_outer_value(seed):
    harms, counts = compare([seed], [fixing], STEPS)
    assert (harms, counts["fixing", "idle"]) == ([], 1)


@pytest.mark.parametrize("seed", [48504, 52733, 53660])
def test_no_fix_lets_a_wrong_shape_of_onnx_overrule_a_true_declaration(seed):
    harms, counts = compare([seed], [fixing], STEPS)
    assert (harms, counts["loaded"]) == ([], 1)


@pytest.mark.parametrize(
    "seeds",
    [
        pytest.param([2547, 2548, 2549], id="a loop input that the runtime confused with an outer value"),
        pytest.param([9048, 9049], id="a joined size that is in doubt"),
        pytest.param([9544, 9545], id="a size that is in doubt in a shape that is cleared"),
        pytest.param([11099, 11100], id="a joined output without a shape"),
        pytest.param([14078, 14079], id="a constant named like an outer value"),
        pytest.param([16177, 16178, 16180], id="an axis name on a loop's stack"),
        pytest.param([28143, 28146], id="a stale shape in the second model"),
        pytest.param([51489, 51491], id="a frozen trip count that a stale shape had hidden"),
    ],
)
def test_a_merge_keeps_results(seeds):
    harms, counts = compare(seeds, [merging], STEPS)
    assert (harms, counts["merging", "kept"]) == ([], len(seeds) - 1)


def test_a_merge_that_would_clear_a_frozen_size_of_an_empty_stack_is_refused():
    harms, counts = compare([22831, 22832], [merging], STEPS)
    assert (harms, counts["merging", "refused"]) == ([], 1)


def test_a_merge_clears_a_false_axis_name_from_an_output_that_is_read():
    harms, counts = compare([12967, 12968], [merging])
    assert (harms, counts["merging", "kept"]) == ([], 1)
