from onnx import helper

from onnx_doctor.viewer.decoders import large_decoder
from onnx_doctor.viewer.demos import transformer
from tests.viewer.samples import DATA, model_of


def pipeline():
    """Three modules, with many nodes of no module between them."""
    parts = ["/encoder/", "/", "/flow/", "/", "/decoder/"]
    names = [f"{part}Neg_{turn}_{at}" for turn, part in enumerate(parts) for at in range(30)]
    nodes = [helper.make_node("Neg", [f"v{at}"], [f"v{at + 1}"], name) for at, name in enumerate(names)]
    return model_of(nodes, ["v0"], [f"v{len(nodes)}"])


def test_loose_nodes_join_a_neighbour(view):
    viewer = view(pipeline())
    viewer.press("Overview")
    assert viewer.in_view() == ["v0", "/encoder", "/flow", "/decoder", "v150"]
    assert viewer.page.locator(".subtitle").all_inner_texts() == ["60 nodes", "60 nodes", "30 nodes"]
    viewer.find("Neg_1_7")
    assert viewer.selected() == {"/Neg_1_7"}


def test_a_part_is_not_split_into_groups_that_feed_each_other(view):
    for inner, groups in [("abc", {"/decoder/a", "/decoder/b", "/decoder/c"}), ("aba", {"/decoder"})]:
        parts = ["/encoder", *(f"/decoder/{name}" for name in inner)]
        names = [f"{part}/Neg_{turn}_{at}" for turn, part in enumerate(parts) for at in range(2)]
        nodes = [helper.make_node("Neg", [f"v{at}"], [f"v{at + 1}"], name) for at, name in enumerate(names)]
        viewer = view(model_of(nodes, ["v0"], [f"v{len(nodes)}"]))
        viewer.press("Overview")
        assert viewer.names(".box.group") == {"/encoder", *groups}


def test_a_node_that_is_named_after_a_later_layer_does_not_lift_that_layer(view):
    """An optimizer that merges equal nodes keeps any one of their names."""
    names = ["/h.1/mask", *(f"/h.{layer}/Add_{at}" for layer in range(2) for at in range(4))]
    nodes = [helper.make_node("Neg", ["x"], ["v0"], names[0])]
    nodes += [helper.make_node("Add", [f"v{at}", "v0"], [f"v{at + 1}"], names[at + 1]) for at in range(8)]
    viewer = view(model_of(nodes, ["x"], ["v8"]))
    viewer.press("Overview")
    assert viewer.in_view() == ["x", "/h.1", "/h.0", "/h.1", "v8"]
    assert viewer.page.locator(".subtitle").all_inner_texts() == ["1 of 5 nodes", "4 nodes", "4 of 5 nodes"]


def test_a_decoder_with_a_cache_fits_one_screen(view):
    viewer = view(large_decoder("Qwen3-0.6B").proto)
    viewer.press("Overview")
    assert viewer.camera()["zoom"] == 1
    assert {"input_ids", "past_key_values.*.key", "/layers.0\N{EN DASH}27", "present.*.value", "logits"} <= {
        *viewer.in_view()
    }
    viewer.select("present.*.value")
    assert viewer.names_in("28 values")[-1] == "present.27.value"
    viewer.page.locator(".group", has_text="layers").get_by_role("button", name="Expand").click()
    assert {"/layers.0", "/layers.1", "past_key_values.0.key"} <= viewer.names()


def test_names_stay_legible_at_any_zoom(view):
    viewer = view(transformer(6).proto)
    viewer.press("Fit")
    assert {f"layer.{at}" for at in range(6)} <= set(viewer.page.locator(".landmark").all_inner_texts())
    viewer.press("Overview")
    while viewer.camera()["zoom"] > 0.2:
        name = viewer.page.locator("#stage").get_by_text("layer.3", exact=True)
        assert name.bounding_box()["height"] >= 9.5
        viewer.key("-")


def test_toggling_a_group_keeps_dragged_positions(view):
    viewer = view(pipeline())
    viewer.drag(viewer.grip("/encoder/Neg_0_1"), 90, 10)
    viewer.drag(viewer.grip("v0"), -70, 0)
    before = viewer.positions()
    viewer.tab("Groups")
    for _ in range(2):
        viewer.page.locator(".scope", has_text="encoder").click()
        assert viewer.positions()["v0"] == before["v0"]
    assert viewer.positions()["/encoder/Neg_0_1"] == before["/encoder/Neg_0_1"]
    viewer.press("Refresh positions")
    viewer.key("Home")
    assert viewer.positions()["v0"] != before["v0"]


def test_groups_collapse_and_expand(view):
    viewer = view(transformer().proto)
    viewer.tab("Groups")
    viewer.press("1")
    assert viewer.names(".box.group") == {"/mask", "/encoder", "/head"}
    viewer.box("/encoder").get_by_role("button", name="Expand").click()
    assert viewer.names(".box.group") == {"/mask", "/encoder/layer.0", "/encoder/layer.1", "/head"}
    assert viewer.edge("mask_bias").count() == 2
    viewer.find("layer.1 Softmax")
    assert viewer.selected() == {"/encoder/layer.1/attention/Softmax"}
    viewer.section("Collapse").get_by_role("button", name="/encoder/layer.1", exact=True).click()
    assert viewer.selected() == {"/encoder/layer.1"}
    viewer.press("Expand all")
    assert viewer.names(".box.group") == set()


def test_groups_of_a_dynamo_export_come_from_its_modules(view):
    viewer = view(DATA / "exported" / "dynamo_cnn.onnx")
    viewer.tab("Groups")
    viewer.page.locator(".scope", has_text="features").click()
    assert viewer.selected() == {"/features"}


def test_search_finds_the_modules_of_a_dynamo_export(view):
    viewer = view(DATA / "exported" / "dynamo_cnn.onnx")
    for query in ("features", "features.0 conv"):
        viewer.find(query)
        assert viewer.section("Collapse").get_by_role("button").first.inner_text() == "/features"
