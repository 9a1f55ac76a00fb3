from tests.differential.comparing import compare


def test_no_safe_fix_prefix_or_merge_changes_a_result():
    harms, counts = compare(range(300))
    assert harms == []
    assert min(counts["loaded"], counts["fixed"], counts["merged"]) > 150
