import errno
import gc
import tracemalloc
from unittest import mock

import onnx
import pytest

from onnx_doctor.analysis.inference import result as analysis
from onnx_doctor.checking import workers
from tests.command_line import BOTH, HEALTHY, check, codes, files, invoke, save, write
from tests.models import parse


def test_fix_lists_what_it_did_and_reports_the_rest():
    save("m.onnx", '"" (float[2] x) => (float[2] y) { y = Nope(x) }')
    result = check("m.onnx", "--fix")
    assert result.stdout.startswith("Fixed 1 finding in m.onnx:\n  1 x ONNX001 (empty-graph-name)\n")
    assert (result.exit_code, codes("m.onnx")) == (1, ["ONNX019"])


def test_only_what_is_reported_is_fixed():
    assert codes(save("m.onnx", BOTH), "--fix", "--severity", "error") == []
    assert codes("m.onnx") == ["SIM003"]


def test_unsafe_fixes_are_marked_and_need_their_flag():
    save("m.onnx", "main (float[2] x, float[2] spare) => (float[2] y) { y = Relu(x) }")
    assert "fixable with --unsafe-fixes]" in check("m.onnx", "--fix").stdout
    assert codes("m.onnx", "--fix", "--unsafe-fixes") == []
    assert len(onnx.load("m.onnx").graph.input) == 1


def test_output_and_diff_leave_the_original_alone(project):
    before = save("m.onnx").read_bytes()
    result = check("m.onnx", "--diff")
    assert (result.exit_code, "+  name:" in result.stdout) == (1, True)
    assert files("m.onnx", "--fix", "-o", "new.onnx") == []
    assert (project / "m.onnx").read_bytes() == before
    result = check("new.onnx", "--diff")
    assert (result.exit_code, result.stdout) == (0, "")


def test_a_diff_of_an_unreadable_file_is_no_all_clear():
    result = check("missing.onnx", "--diff")
    assert (result.exit_code, "FILE001" in result.stderr) == (1, True)
    assert "would change nothing" not in result.stderr


@pytest.mark.parametrize("flags", [(), ("--select", "ONNX001")])
def test_one_fix_costs_one_analysis_before_it_and_one_after(flags):
    with mock.patch.object(analysis, "analyse", wraps=analysis.analyse) as analyse:
        assert codes(save("m.onnx"), "--fix", *flags) == []
    assert analyse.call_count == 2


def test_a_refused_write_is_no_success():
    result = check(save("m.onnx", HEALTHY), "--fix", "-o", "m.onnx/new.onnx")
    assert result.exit_code == 2
    assert "Nothing was written" in result.stderr
    assert "All checks passed" not in result.stdout


@pytest.mark.parametrize("flags", ["a.onnx -o c.onnx", ". --fix -o c.onnx", ". --fix --dim nope=1"])
def test_usage_errors_come_before_any_change(flags, project):
    before = [save(name).read_bytes() for name in ("a.onnx", "b.onnx")]
    assert check(*flags.split()).exit_code == 2
    assert [path.read_bytes() for path in sorted(project.iterdir())] == before


def test_a_model_and_a_link_to_it_are_fixed_one_after_the_other(project):
    save("v3.onnx"), save("other.onnx")
    (project / "latest.onnx").symlink_to("v3.onnx")
    with mock.patch.object(workers, "in_workers", wraps=workers.in_workers) as in_workers:
        result = check(".", "--fix", "-j2")
    assert [task.path.name for task in in_workers.call_args.args[1]] == ["latest.onnx", "other.onnx"]
    assert (result.exit_code, result.stdout.count("Fixed 1 finding"), codes(".")) == (0, 2, [])


@pytest.mark.parametrize("command", ["check m.onnx --output-file old.txt", "dot m.onnx -o old.txt"])
def test_a_full_disk_leaves_the_old_file_whole(command, project):
    save("m.onnx"), write("old.txt", "as it was")
    with mock.patch("os.fsync", side_effect=OSError(errno.ENOSPC, "No space left on device")):
        result = invoke(*command.split())
    assert (result.exit_code, "No space left" in result.stderr) == (2, True)
    assert [path.read_text() for path in project.iterdir() if path.name != "m.onnx"] == ["as it was"]


def test_metadata_does_not_keep_the_ir_version_up():
    model = parse(HEALTHY, opset=18)
    model.graph.node[0].metadata_props.add(key="namespace", value="relu")
    assert codes(save("m.onnx", model), "--ort-version", "1.17", "--fix", "--unsafe-fixes") == []
    model.ir_version = 8
    assert onnx.load("m.onnx") == model


def test_a_fix_holds_one_index_at_a_time():
    weights = ", ".join(f"float[2] w{at} = {{{at}, 1}}" for at in range(1001))
    nodes = " ".join(f"v{at + 1} = Add(v{at}, w{at})" for at in range(1000))
    save("m.onnx", f"g (float[2] v0) => (float[2] v1000) <{weights}> {{ {nodes} }}")

    def peak(*flags):
        gc.collect()
        tracemalloc.start()
        try:
            assert check("m.onnx", *flags).exit_code == 0
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    check("m.onnx", "--fix", "-o", "imports.onnx")
    with mock.patch("onnx_doctor.model.build._WORTH_COLLECTING", 0):
        assert peak("--fix", "-o", "new.onnx") < 1.4 * peak()
