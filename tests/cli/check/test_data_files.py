import pytest

from tests.command_line import check, codes, files, save, write
from tests.external_weights import save_with_data


@pytest.mark.parametrize("location", ["m.onnx.data", "onnx__Add_7", "./w.bin", "weights/w.bin"])
def test_a_data_file_stands_for_the_models_that_refer_to_it(location):
    data = save_with_data("models/a.onnx", location)
    save_with_data("models/b.onnx", location)
    save_with_data("models/other.onnx", "other.data").write_bytes(b"")
    assert check(data).exit_code == 0
    data.write_bytes(b"short")
    assert files(data) == files(data, "models/a.onnx") == ["models/a.onnx", "models/b.onnx"]
    assert files(data, "--force-exclude", "--exclude", "a.onnx") == ["models/b.onnx"]
    data.unlink()
    assert files(data) == ["models/a.onnx", "models/b.onnx"]


def test_a_model_that_cannot_be_read_is_found_by_the_name_of_its_data():
    data = save_with_data("m.onnx", "m.onnx_data")
    write("m.onnx", "")
    assert files(data, "--from-hook") == ["m.onnx"]


def test_only_a_hook_passes_over_data_that_no_model_refers_to():
    stray = write("firmware.bin", bytes(range(256)))
    assert (check(stray).exit_code, check(stray, "--from-hook").exit_code) == (1, 0)
    assert codes(save("model.bin"), "--from-hook") == ["ONNX001"]
    assert check(write("broken.pb", bytes(range(256))), "--from-hook").exit_code == 1
