import tempfile
from email.message import Message

import onnx
from playwright.sync_api import expect

from onnx_doctor.viewer.catalogue import Catalogue
from tests.viewer.samples import DATA, diamond


def test_a_picked_file_is_read_and_not_kept(view, tmp_path, monkeypatch):
    viewer = view()
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    expect(viewer.page.get_by_role("button", name="Refresh shapes")).to_be_disabled()
    viewer.pick_file(DATA / "exported" / "dynamo_cnn_external.onnx")
    assert viewer.crumbs() == ["dynamo_cnn_external.onnx"]
    viewer.press("Refresh shapes")
    expect(viewer.page.locator("#counts")).to_contain_text("inferred shapes")
    viewer.tab("Parameters")
    expect(viewer.page.locator("#parameters")).to_contain_text("dynamo_cnn_external.onnx.data (not checked)")
    assert viewer.page.locator(".count.error, .count.warning").count() == 0
    assert list(scratch.iterdir()) == []


def test_a_text_model_opens_and_a_bad_file_leaves_it_in_view(view, tmp_path):
    (tmp_path / "diamond.onnxtxt").write_text(onnx.printer.to_text(diamond()))
    (tmp_path / "notes.onnx").write_text("These are my notes.")
    viewer = view()
    viewer.pick_file(tmp_path / "diamond.onnxtxt")
    viewer.pick_file(tmp_path / "notes.onnx")
    expect(viewer.error).to_contain_text("Opening notes.onnx failed.")
    assert "join" in viewer.names()


def test_demos(view):
    viewer = view()
    viewer.press("Relu demo")
    assert viewer.names() == {"X", "relu", "Y"}
    expect(viewer.page.locator("#counts")).to_contain_text("1 node · 1 input · 1 output · 0 initializers")
    viewer.press("Transformer demo")
    assert viewer.box("tokens").locator(".label").inner_text() == "int64[batch,sequence]"


def test_progress_is_shown_while_the_server_works(view):
    viewer, held = view(diamond()), []
    viewer.page.route("**/api/shapes*", lambda route: held.append(route))
    viewer.page.get_by_role("button", name="Refresh shapes").click()
    expect(viewer.page.locator("#progress")).to_have_text("Inferring shapes…")
    viewer.select("join")
    while not held:
        viewer.page.wait_for_timeout(20)
    held[0].continue_()
    expect(viewer.page.locator("#progress")).to_have_text("")


def test_the_logo_links_to_the_repository_if_one_is_named(view, monkeypatch):
    package = Message()
    monkeypatch.setattr("importlib.metadata.metadata", lambda name: package)
    assert view().page.locator("#logo").get_attribute("href") is None
    package["Project-URL"] = "Repository, https://example.invalid/doctor"
    assert view().page.locator("#logo").get_attribute("href") == "https://example.invalid/doctor"


def test_a_large_decoder_opens_before_the_cases_are_collected(view, monkeypatch):
    monkeypatch.setattr(Catalogue, "_load", lambda self: None)
    viewer = view()
    viewer.press("Backend tests")
    for query in ("moe", "experts"):
        viewer.page.get_by_label("Search tests").fill(query)
        expect(viewer.page.locator("#tests .name")).to_have_text(["Qwen3-30B-A3B"])
    viewer.page.get_by_label("Search tests").fill("qwen 8b")
    viewer.page.locator("#tests .item", has_text="no weights").click()
    viewer.settle()
    assert viewer.crumbs() == ["Qwen3-8B (no weights)"]
    viewer.find("/layers.35/attention/Attention")
    expect(viewer.inspector).to_contain_text("float16[batch,8,past + sequence,128]")
    viewer.find("lm_head.weight")
    expect(viewer.inspector).to_contain_text("external: Qwen3-8B.onnx.data")
    expect(viewer.page.locator("#findings-count")).to_have_text("0")


def test_backend_tests(serve, visit, monkeypatch):
    viewer = visit(serve(diamond()).url)
    page, search = viewer.page, viewer.page.get_by_label("Search tests")
    rows = page.locator("#tests .name")
    viewer.press("Backend tests")
    expect(page.get_by_role("progressbar")).to_be_visible()
    viewer.key("Escape")
    assert (page.get_by_role("dialog").count(), viewer.crumbs()) == (0, ["model.onnx"])
    viewer.press("Backend tests")
    expect(page.locator("#test-status")).to_contain_text(" tests", timeout=300_000)

    search.fill("light_squeezenet")
    expect(rows).to_have_text(["test_squeezenet"])
    search.fill("simple sign")
    rows.click()
    expect(page.locator(".operator .title")).to_have_text(["Sign"])
    viewer.press("Backend tests")
    for query in ("sin", "node test_sin", "test_sin"):
        search.fill(query)
        expect(rows.first).to_have_text("test_sin")
    assert rows.count() > 3
    viewer.key("Enter")
    expect(page.locator(".operator .title")).to_have_text(["Sin"])
    viewer.press("Refresh shapes")
    expect(viewer.error).to_be_hidden()

    monkeypatch.delattr(Catalogue, "_collect")  # a second server has the cache
    viewer = visit(serve().url)
    viewer.press("Backend tests")
    expect(page.locator("#test-status")).to_contain_text(" tests")
