"""`inspect`'s report as text."""

import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence

import click

from onnx_doctor.inspection.report import Entry
from onnx_doctor.model.source import Source, has_frames
from onnx_doctor.text.wording import bracketed, byte_size, counted, domain_name, listing, printable

Lines = Iterator[str]
Row = Sequence[str]

_WIDEST_COLUMN = 60
_LONGEST_NOTE = 300
_ENDINGS = {"released": "release", "inputs": "last input", "weights": "last weight", "unused": "unused"}


def render(entry: Entry) -> Lines:
    yield from _RENDERERS[entry["kind"]](entry)
    if "lifetimes" in entry:
        yield from render_lifetimes(entry["lifetimes"])
    if "findings" in entry:
        yield from _section(
            "Findings", [row for each in entry["findings"] for row in _finding(each)] or [["none"]]
        )
    if "schema" in entry:
        yield from _schema(entry["schema"]) if entry["schema"] else _section("Schema", [["onnx has none"]])


def render_lifetimes(scopes: Iterable[Entry]) -> Lines:
    for scope in scopes:
        location, tags = scope["location"], scope["tags"]
        rows: list[Row] = [
            (step["location"].removeprefix(f"{location}:"), "; ".join(map(": ".join, _endings(step))) or "-")
            for step in scope["steps"]
        ]
        yield from _section(f"Lifetimes in {location}", rows or [["no nodes"]])
        groups = {
            "outputs, never released": scope["kept"],
            "never read": scope["never_read"],
            "constant": [name for name, tag in tags.items() if tag == "constant"],
            "shape only": [name for name, tag in tags.items() if tag == "shape"],
        }
        yield ""
        yield from _table([(label, ", ".join(names)) for label, names in groups.items() if names])


def _endings(step: Entry) -> list[tuple[str, str]]:
    return [(label, ", ".join(step[key])) for key, label in _ENDINGS.items() if step[key]]


def _model(entry: Entry) -> Lines:
    graph = entry["graph"]
    yield _heading(f"Model {entry['file'] or ''}")
    yield from _fields(
        ("graph", graph["name"]),
        ("IR version", str(entry["ir_version"])),
        ("opsets", _opsets(entry)),
        ("producer", f"{entry['producer_name']} {entry['producer_version']}".strip()),
        ("domain", entry["domain"]),
        ("version", str(entry["model_version"] or "")),
        ("nodes", f"{entry['n_nodes']:,} in {counted(entry['n_graphs'], 'scope')}"),
        ("doc", _note(entry["doc_string"] or graph["doc_string"])),
    )
    yield from _ports(graph)
    yield from _section("Functions", map(_function, entry["functions"]))
    yield from _metadata(entry)
    yield from _metadata(graph, "Graph metadata")
    yield from _section("Initializers", map(_initializer, entry["initializers"]))


def _graph(entry: Entry) -> Lines:
    yield _heading(f"{entry['kind'].capitalize()} {entry['location']}")
    yield from _fields(
        ("name", entry["name"]),
        ("opsets", _opsets(entry)),
        ("nodes", f"{entry['n_nodes']:,}"),
        ("doc", _note(entry["doc_string"])),
    )
    yield from _ports(entry)
    yield from _section("Captured values", [(each["name"], _type(each)) for each in entry["captures"]])
    yield from _section("Attributes", map(_attribute, entry["attributes"]))
    yield from _metadata(entry)
    yield from _section("Initializers", map(_initializer, entry["initializers"]))


def _node(entry: Entry) -> Lines:
    yield _heading(f"Node {entry['location']}")
    yield from _fields(
        ("name", entry["name"]),
        ("operator", entry["op_type"]),
        ("overload", entry["overload"]),
        ("domain", domain_name(entry["domain"])),
        ("opset", "not imported" if entry["opset"] is None else str(entry["opset"])),
        ("source", _source_line(entry)),
        ("calls", entry["function"] or ""),
        *(("subgraph", location) for location in entry["subgraphs"]),
        ("doc", _note(entry["doc_string"])),
    )
    yield from _section("Inputs", [_operand(each, _source(each)) for each in entry["inputs"]])
    yield from _section("Outputs", [_operand(each, _readers(each)) for each in entry["outputs"]])
    yield from _section("Captured values", [_operand(each, _source(each)) for each in entry["captures"]])
    yield from _section("Attributes", map(_attribute, entry["attributes"]))
    yield from _metadata(entry)
    if "lifetime" in entry:
        yield from _section("After this node", _endings(entry["lifetime"]) or [["nothing ends"]])


def _value(entry: Entry) -> Lines:
    tensor = entry["initializer"]
    yield _heading(f"Value {entry['name']}")
    yield from _fields(
        ("declared", entry["declared"]["text"] if entry["declared"] else "nothing"),
        ("inferred", entry["inferred"]["text"] if entry["inferred"] else "unknown"),
        ("elements", _elements(entry).removeprefix(" = ")),
        ("from", entry["producer"]),
        ("stored", ", ".join(filter(None, _initializer(tensor)[1:])) if tensor else ""),
        ("tag", entry.get("tag") or ""),
        ("last use", entry.get("last_use") or ""),
        ("doc", _note(entry["doc_string"])),
    )
    readers = [[location] for location in entry["consumers"] + entry["output_of"]]
    yield from _section("Consumers", readers or [["none"]])
    yield from _metadata(entry)


def _undefined(entry: Entry) -> Lines:
    yield _heading(f"Value {entry['name']}")
    yield from _fields(("declared at", entry["location"]), ("from", "nothing in this scope defines it"))


def _schema(schema: Entry) -> Lines:
    state = ", deprecated" if schema["deprecated"] else ""
    yield ""
    yield _heading(f"Schema of {schema['name']}, since opset {schema['since_version']}{state}")
    yield from (f"  {line}".rstrip() for line in schema["doc"].splitlines())
    for key in ("inputs", "outputs"):
        formals = [(f"{p['name']}: {p['type']} ({p['option']})", p["doc"]) for p in schema[key]]
        yield from _definitions(f"Formal {key}", formals)
    yield from _definitions("Formal attributes", [(_formal(a), a["doc"]) for a in schema["attributes"]])
    constraints = [(c["name"], f"{c['doc']} {', '.join(c['types'])}") for c in schema["type_constraints"]]
    yield from _definitions("Type constraints", constraints)


def _formal(attribute: Entry) -> str:
    absent = "optional" if attribute["default"] is None else f"default {attribute['default']}"
    return f"{attribute['name']}: {attribute['type']} ({'required' if attribute['required'] else absent})"


def _definitions(title: str, terms: Sequence[tuple[str, str]]) -> Lines:
    if terms:
        yield from ("", _heading(title))
    for term, meaning in terms:
        yield f"  {term}"
        yield from textwrap.wrap(
            " ".join(meaning.split()), 100, initial_indent=" " * 6, subsequent_indent=" " * 6
        )


def _ports(graph: Entry) -> Lines:
    for key in ("inputs", "outputs"):
        rows: list[Row] = [
            (p["name"], _type(p), "has an initializer" if p["has_initializer"] else "") for p in graph[key]
        ]
        yield from _section(key.capitalize(), rows or [["none"]])


def _metadata(entry: Entry, title: str = "Metadata") -> Lines:
    return _section(title, _unfolded((key, _note(value)) for key, value in entry["metadata"]))


def _opsets(entry: Entry) -> str:
    return ", ".join(f"{domain_name(opset['domain'])} {opset['version']}" for opset in entry["opsets"])


def _function(function: Entry) -> Row:
    ports = f"({', '.join(function['inputs'])}) -> ({', '.join(function['outputs'])})"
    return (
        function["location"],
        counted(function["n_nodes"], "node"),
        counted(function["n_calls"], "call"),
        ports,
    )


def _initializer(tensor: Entry) -> Row:
    size = "" if tensor["bytes"] is None else byte_size(tensor["bytes"])
    scope = "" if tensor.get("scope", "graph") == "graph" else f"in {tensor['scope']}"
    return tensor["name"], tensor["type"]["text"] + _elements(tensor), size, tensor["storage"]["text"], scope


def _attribute(attribute: Entry) -> Row:
    return (
        attribute["name"],
        attribute["type"],
        attribute["text"] + (" [default]" if attribute["default"] else ""),
    )


def _finding(finding: Entry) -> Iterator[Row]:
    yield finding["code"], finding["severity"], finding["message"]
    if finding["suggestion"]:
        yield "", "", f"suggestion: {finding['suggestion']}"
    if finding["source"]:
        yield "", "", f"source: {_source_line(finding)}"


def _source_line(entry: Entry) -> str:
    return str(Source(**entry["source"])) if entry["source"] else ""


def _elements(entry: Entry) -> str:
    return (
        "" if entry.get("elements") is None else f" = {bracketed(entry['elements'], len(entry['elements']))}"
    )


def _type(value: Entry) -> str:
    declared, inferred = (value[key]["text"] if value[key] else "" for key in ("declared", "inferred"))
    if inferred in ("", declared):
        return declared or "?"
    return f"{declared}, inferred {inferred}" if declared else f"{inferred} (inferred)"


def _operand(value: Entry, link: str) -> Row:
    if not value["name"]:
        return ["(omitted)"]
    return (
        value["name"],
        _type(value) + _elements(value),
        link + (f" [{value['tag']}]" if value.get("tag") else ""),
    )


def _source(value: Entry) -> str:
    return f"from {value['producer']}" if value["producer"] else "nothing defines it"


def _readers(value: Entry) -> str:
    readers = value["output_of"] + value["consumers"]
    return f"to {listing(readers)}" if readers else "unused"


def _note(note: str) -> str:
    if len(note) <= _LONGEST_NOTE or has_frames(note):
        return note
    return f"{note[:_LONGEST_NOTE]}... ({len(note):,} characters)"


def _unfolded(rows: Iterable[tuple[str, str]]) -> Iterator[Row]:
    """A stack trace gets a row for each of its lines."""
    for key, value in rows:
        first, *rest = value.splitlines() if has_frames(value) else [value]
        yield key, first
        yield from (("", line) for line in rest)


def _heading(title: str) -> str:
    return click.style(printable(title), bold=True)


def _fields(*fields: tuple[str, str]) -> Lines:
    return _table(list(_unfolded(field for field in fields if field[1])))


def _section(title: str, rows: Iterable[Row]) -> Lines:
    if rows := list(rows):
        yield from ("", _heading(title))
        yield from _table(rows)


def _table(rows: Sequence[Row]) -> Lines:
    """Aligned columns. Nothing is cut, so that any name can be copied; an outlier only shifts its own row."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths: dict[int, int] = {}
    for row in cells:
        for column, cell in enumerate(row):
            if len(cell) <= _WIDEST_COLUMN:
                widths[column] = max(widths.get(column, 0), len(cell))
    for row in cells:
        yield "  " + "  ".join(cell.ljust(widths.get(column, 0)) for column, cell in enumerate(row)).rstrip()


_RENDERERS: dict[str, Callable[[Entry], Lines]] = {
    "model": _model,
    "graph": _graph,
    "subgraph": _graph,
    "function": _graph,
    "node": _node,
    "value": _value,
    "undefined": _undefined,
}
