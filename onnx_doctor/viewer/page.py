"""The page: as the server sends it, as an editor shows it, and as one file that also holds its facts."""

import json
import posixpath
import re
from base64 import b64encode
from functools import cache, partial
from graphlib import TopologicalSorter
from hashlib import sha256
from importlib import metadata
from pathlib import Path
from string import Template

from onnx_doctor.viewer.answers import PARTS, ViewedModel, answer
from onnx_doctor.viewer.structure import Json

OPENED = "opened"
"""The id of the model that the command was given."""

_STATIC = Path(__file__).with_name("static")
_STYLES = [
    f"styles/{name}.css" for name in ("base", "stage", "boxes", "toolbar", "lists", "inspector", "panes")
]
# Trusted Types make the browser itself refuse to parse a string as markup.
_POLICY = (
    "default-src 'none'; img-src data:; base-uri 'none'; form-action 'none'; "
    "require-trusted-types-for 'script'"
)
_IMPORT = re.compile(r'^import (\{[^}]*\}) from "([^"]+)";', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async function|function|class|const) (\w+))", re.MULTILINE)
_REPOSITORY_LABELS = ("repository", "source", "source code")


@cache
def _assets() -> dict[str, str]:
    """The modules and style sheets, by their path from the page."""
    paths = [*_STATIC.rglob("*.js"), *_STATIC.rglob("*.css")]
    return {path.relative_to(_STATIC).as_posix(): path.read_text("utf-8") for path in paths}


def to_json(data: object) -> str:
    return json.dumps(data, separators=(",", ":"), allow_nan=False, check_circular=False)


def served_page(settings: Json) -> str:
    return _page(settings, _STYLES, "connect-src 'self'")


def standalone_page(model: ViewedModel) -> str:
    answers = {name: answer(partial(part, model)) for name, part in PARTS.items()}
    return _page({"start": OPENED, "answers": answers}, _STYLES)


def editor_page(settings: Json) -> str:
    return _page({**settings, "inEditor": True}, [*_STYLES, "styles/editor.css"])


def _page(settings: Json, styles: list[str], *allowed: str) -> str:
    """It holds its script and its style, which saves a request for each module."""
    style, script = "".join(_assets()[path] for path in styles), _linked_modules()
    sources = f"script-src {_hash_source(script)}; style-src {_hash_source(style)}"
    return Template((_STATIC / "index.html").read_text("utf-8")).substitute(
        policy="; ".join([_POLICY, sources, *allowed]),
        icon=f"data:image/svg+xml;base64,{b64encode((_STATIC / 'icon.svg').read_bytes()).decode()}",
        styles=f"<style>{style}</style>",
        # Without `<`, no text can end the script element or open a comment in it.
        settings=to_json({**settings, "repository": _repository()}).replace("<", "\\u003c"),
        script=f'<script type="module">{script}</script>',
    )


def _hash_source(content: str) -> str:
    return f"'sha256-{b64encode(sha256(content.encode()).digest()).decode()}'"


def _repository() -> str | None:
    try:
        entries = metadata.metadata("onnx-doctor").get_all("Project-URL") or []
    except metadata.PackageNotFoundError:
        return None
    pairs = (entry.partition(",") for entry in entries)
    return next((url.strip() for label, _, url in pairs if label.lower() in _REPOSITORY_LABELS), None)


def _linked_modules() -> str:
    """The modules as one script, each in a scope of its own. ESLint holds them to the forms handled here."""
    modules = {path: source for path, source in sorted(_assets().items()) if path.endswith(".js")}

    def resolved(importer: str, specifier: str) -> str:
        return posixpath.normpath(posixpath.join(posixpath.dirname(importer), specifier))

    def scoped(path: str) -> str:
        exports = ", ".join(name for _, name in _EXPORT.findall(modules[path]))
        body = _IMPORT.sub(
            lambda found: f'const {found[1]} = modules["{resolved(path, found[2])}"];', modules[path]
        )
        body = _EXPORT.sub(r"\1", body)
        return f'modules["{path}"] = (() => {{\n{body}return {{ {exports} }};\n}})();\n'

    needs = {
        path: [resolved(path, each) for _, each in _IMPORT.findall(source)]
        for path, source in modules.items()
    }
    return "const modules = {};\n" + "".join(map(scoped, TopologicalSorter(needs).static_order()))
