import random
from pathlib import Path

import pytest
from onnx import helper
from playwright.sync_api import expect

from onnx_doctor.model.errors import UnreadableModelError
from onnx_doctor.storage.reader import open_model
from onnx_doctor.viewer import page
from onnx_doctor.viewer.answers import ViewedModel
from onnx_doctor.viewer.demos import transformer
from onnx_doctor.viewer.page import to_json
from tests.models import parse
from tests.viewer.samples import DATA, chain, model_of

FLAWS = """async (json) => {
    const [{Model}, {View}, {overlap}] = await Promise.all(
        ["model", "graph/view", "graph/geometry"].map(name => import(`./${name}.js`)));
    const model = new Model("", JSON.parse(json));
    const flaws = new Set();
    for (const graph of model.graphs.keys()) for (const folded of [false, true]) {
        const view = new View(model, graph, {folded, named: !folded}, {left: 0, width: 800, height: 600});
        for (let round = 0; round < 2; round++, view.shuffle()) {
            const {boxes, edges, spine} = view.scene;
            if (spine.some(({x, width}) => x + width / 2)) flaws.add("the main path bends");
            if (boxes.some(a => !Number.isFinite(a.x + a.y))) flaws.add("a box has no position");
            if (boxes.some(a => boxes.some(b => a !== b && overlap(a, b)))) flaws.add("boxes overlap");
            const lanes = edges.filter(edge => edge.lane).map(({value, lane: {x, top, bottom}}) =>
                ({value, x, y: top, width: 0, height: bottom - top}));
            if (lanes.some(a => boxes.some(b => overlap(a, b)))) flaws.add("a lane runs through a box");
            if (lanes.some(a => lanes.some(b => a.value === b.value ? a.x !== b.x : overlap(a, b))))
                flaws.add("not one lane per value");
            if (edges.some(({from, to}) => from.y >= to.y)) flaws.add("an edge goes up");
        }
    }
    return [...flaws];
}"""


GROUPING_FLAWS = """async (json) => {
    const [{Model}, {View}, {groupsOf}, {collapse, overview}] = await Promise.all(
        ["model", "graph/view", "graph/groups", "graph/overview"].map(name => import(`./${name}.js`)));
    const model = new Model("", JSON.parse(json));
    const flaws = new Set();
    let seed = 1;
    const coin = () => (seed = seed * 16807 % 2147483647) % 3 === 0;
    const rises = ({scene}) => scene.edges.some(({from, to}) => from.y >= to.y);
    for (const graph of model.graphs.keys()) for (const folded of [false, true]) {
        const groups = groupsOf(model, graph);
        if (!groups.length) continue;
        const view = new View(model, graph, {folded, named: false}, {left: 0, width: 800, height: 600});
        const [hasCycle, placed] = [rises(view), view.scene.places.node.size];
        const random = () => collapse(model, graph, groups.filter(coin));
        for (const grouping of [overview(model, graph), random(), random(), random()]) {
            view.regroup(grouping);
            if (rises(view) && !hasCycle) flaws.add("an edge goes up");
            if (view.scene.places.node.size !== placed) flaws.add("a node is lost");
        }
    }
    return [...flaws];
}"""


def flaws(viewer, model, script=FLAWS):
    return viewer.page.evaluate(script, to_json(ViewedModel(open_model(model), "model").structure()))


def tangle(seed, cyclic=False):
    chance, size = random.Random(seed), 120

    def operands(at):
        near = max(at - chance.randrange(3), 0)
        return [
            f"v{near}",
            *(f"v{chance.randint(0, size if cyclic else at)}" for _ in range(chance.randrange(3))),
        ]

    nodes = [helper.make_node("Sum", operands(at), [f"v{at + 1}"]) for at in range(size)]
    chance.shuffle(nodes)
    return model_of(nodes, ["v0"], [f"v{size}"])


@pytest.fixture
def modules(shared_page, visit):
    url = "http://127.0.0.1/"  # answered here, with a blank page and the modules one by one
    static = Path(page.__file__).with_name("static")
    shared_page.route(
        url, lambda route: route.fulfill(body='<link rel="icon" href="data:,">', content_type="text/html")
    )
    shared_page.route(
        "**/*.js", lambda route: route.fulfill(path=static / route.request.url.removeprefix(url))
    )
    return visit(url)


def test_layouts_are_sound(modules):
    viewer = modules
    for path in sorted((DATA / "exported").glob("*.onnx")):
        assert flaws(viewer, path) == [], path.name
    for seed in range(5):
        assert flaws(viewer, tangle(seed)) == []
        assert flaws(viewer, tangle(seed, cyclic=True)) == ["an edge goes up"]
    assert flaws(viewer, model_of([], [], [])) == []


def test_collapsed_samples_run_downwards(modules):
    grouped = 0
    for path in sorted(DATA.rglob("*.onnx")):
        try:
            structure = ViewedModel(open_model(path), "model").structure()
        except UnreadableModelError:
            continue
        if any("group" in node for node in structure["nodes"]):
            grouped += 1
            assert modules.page.evaluate(GROUPING_FLAWS, to_json(structure)) == [], path.name
    assert grouped > 10


def test_random_groups_run_downwards(modules):
    for seed in range(20):
        chance, model = random.Random(seed), tangle(seed, cyclic=seed < 3)
        for at, node in enumerate(model.graph.node):
            near = int(node.output[0][1:]) // 8 + chance.choice([0] * seed + [-1, 1, 5])
            node.name = (
                "/".join(["", f"layer.{near}", chance.choice("ab")][: chance.randint(1, 3)]) + f"/{at}"
            )
        assert flaws(modules, model, GROUPING_FLAWS) == [], seed


def test_a_deep_transformer_does_not_drift_sideways(view):
    viewer = view(transformer(40).proto)
    columns = set()
    for layer in (0, 39):
        name = f"/encoder/layer.{layer}/feed_forward/LayerNormalization"
        viewer.find(name)
        columns.add(viewer.positions()[name].split()[0])
    assert len(columns) == 1


def test_constants_fold_into_their_consumers(view):
    viewer = view(
        parse("""
        g (float[2,2] x) => (float[4] y, int64 z) {
            [target] shape = Constant<value = int64[1] {-1}>()
            [flatten] y = Reshape(x, shape)
            [result] z = Constant<value_int = 3>()
        }""")
    )
    assert viewer.names() == {"x", "flatten", "y", "result", "z"}
    assert viewer.box("flatten").locator(".row").inner_text().split("\n") == ["shape", "= [-1]"]
    viewer.find("target")
    assert (viewer.selected(), viewer.inspector.locator("h2").inner_text()) == ({"flatten"}, "Constant")


def test_a_deep_graph_opens_at_its_inputs_and_draws_only_what_is_in_view(view):
    viewer = view(chain(12_000))
    expect(viewer.box("v0")).to_be_in_viewport()
    assert viewer.camera()["zoom"] == 1
    assert viewer.page.locator(".box, .edge").count() < 80
    viewer.find("add11999")
    expect(viewer.box("v12000")).to_be_in_viewport()
    assert len(viewer.names()) < 30
    viewer.press("Fit")
    expect(viewer.page.locator("#sketch")).to_be_visible()
    assert viewer.names() == set()
    viewer.page.locator("#stage").click()
    expect(viewer.inspector.locator("h2")).to_have_text("Add")
