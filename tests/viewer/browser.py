"""Chromium, and the viewer's page as a user works it."""

import os
import shutil

from playwright.sync_api import expect

SETTING = "ONNX_DOCTOR_CHROMIUM"
NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
NO_BROWSER = f"The viewer's tests need Chromium: put it on PATH, or name it in {SETTING}."
VIEWPORT = {"width": 1400, "height": 900}
PATIENCE = 120_000
"""Milliseconds. Only a test that fails waits this long, however busy the machine is."""

expect.set_options(timeout=PATIENCE)


def chromium_path():
    candidates = [os.environ[SETTING]] if os.environ.get(SETTING) else NAMES
    return next(filter(None, map(shutil.which, candidates)), None)


def launch(playwright):
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    return playwright.chromium.launch(executable_path=chromium_path(), args=[*offline, "--disable-gpu"])


class Viewer:
    def __init__(self, page):
        self.page = page
        self.inspector = page.locator("#inspector")
        self.error = page.get_by_role("alert")

    def settle(self):
        """Wait for the answers that were asked for, and for the frame that shows them."""
        self.page.wait_for_selector("body:not([aria-busy=true])")
        self.page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

    def box(self, name):
        return self.page.locator(f'.box[data-name="{name}"]')

    def edge(self, value):
        return self.page.locator(f'.edge[data-value="{value}"]')

    def section(self, title):
        return self.inspector.get_by_role("region", name=title, exact=True)

    def names_in(self, title):
        return self.section(title).locator(".name").all_inner_texts()

    def field(self, key):
        return self.inspector.locator(f'.field:has(> .key:text-is("{key}")) > .content')

    def press(self, button):
        self.page.get_by_role("button", name=button, exact=True).click()
        self.settle()

    def key(self, key):
        self.page.keyboard.press(key)
        self.settle()

    def tab(self, name):
        if self.page.locator("#sidebar").is_hidden():
            self.press("Lists")
        self.page.get_by_role("tab", name=name).click()
        self.settle()

    def select(self, name, *modifiers):
        self.box(name).locator(".header").click(modifiers=modifiers)

    def find(self, query):
        self.page.get_by_label("Search", exact=True).fill(query)
        self.key("Enter")

    def pick_file(self, path):
        with self.page.expect_file_chooser() as chooser:
            self.page.get_by_role("button", name="Open…").click()
        chooser.value.set_files(path)
        self.settle()

    def _of_boxes(self, selector, expression):
        script = f"boxes => boxes.map(box => [box.dataset.name, {expression}])"
        return dict(self.page.locator(selector).evaluate_all(script))

    def names(self, selector=".box"):
        return set(self._of_boxes(selector, "null"))

    def selected(self):
        return self.names(".box.selected")

    def positions(self):
        """In the world, whatever the camera does."""
        return self._of_boxes(".box", "box.style.translate")

    def rectangles(self):
        """On the screen."""
        return self._of_boxes(".box", "box.getBoundingClientRect().toJSON()")

    def in_view(self):
        """The boxes that lie wholly on the stage."""
        script = """boxes => {
            const stage = document.getElementById("stage").getBoundingClientRect();
            const inside = ({left, right, top, bottom}) =>
                stage.left <= left && right <= stage.right && stage.top <= top && bottom <= stage.bottom;
            return boxes.filter(box => inside(box.getBoundingClientRect())).map(box => box.dataset.name);
        }"""
        return self.page.locator(".box").evaluate_all(script)

    def resize(self, width, height):
        self.page.set_viewport_size({"width": width, "height": height})
        self.settle()
        self.settle()  # the new size is heard of after a frame's callbacks

    def colour_by(self, colouring):
        self.page.get_by_label("Colour").select_option(colouring)
        self.settle()

    def camera(self):
        script = "world => (({e, f, a}) => ({x: e, y: f, zoom: a}))(new DOMMatrix(world.style.transform))"
        return self.page.locator("#world").evaluate(script)

    def state(self):
        return self.selected(), self.positions(), self.camera()

    def arrange(self):
        """Change all that a place holds, in `samples.layers`."""
        self.press("Overview")
        self.box("/layer.1").get_by_role("button", name="Expand").click()
        self.press("Names")
        self.drag(self.grip("/layer.0"), 90, 0)
        self.select("/layer.1/neg2")
        self.select("/layer.2", "Shift")
        self.colour_by("flops")
        self.page.locator("#legend").get_by_label("n", exact=True).fill("7")
        self.key("Enter")
        self.press("Zoom in")
        self.wheel(30, 40)
        return self.picture()

    def picture(self):
        self.settle()
        spots = {
            name: [round(each[key]) for key in ("x", "y", "width")]
            for name, each in self.rectangles().items()
        }
        return self.crumbs(), self.selected(), spots, self.page.locator("#legend").inner_text()

    def crumbs(self):
        return self.page.locator(".crumb").all_text_contents()

    def grip(self, name):
        """A point in a box's header."""
        rectangle = self.rectangles()[name]
        return round(rectangle["x"] + rectangle["width"] / 2), round(rectangle["y"] + 8)

    def background(self):
        stage = self.page.locator("#stage").bounding_box()
        return stage["x"] + 15, stage["y"] + 60

    def drag(self, start, dx, dy, release=True):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(start[0] + dx, start[1] + dy, steps=2)
        if release:
            self.page.mouse.up()
        self.settle()

    def wheel(self, dx, dy, holding=None):
        self.page.mouse.move(*self.background())
        if holding:
            self.page.keyboard.down(holding)
        self.page.mouse.wheel(dx, dy)
        if holding:
            self.page.keyboard.up(holding)
        self.settle()
