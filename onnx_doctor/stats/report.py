"""A model's statistics as titled tables, which the text and Markdown formats lay out."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from onnx_doctor.model.source import Source
from onnx_doctor.targets.onnxruntime.table import known_releases
from onnx_doctor.targets.target import spell
from onnx_doctor.text.wording import byte_size, counted, domain_name, printable

Statistics = dict[str, Any]

_MOST_ROWS = 40
_SLOWEST = 10
_TIME_COLUMNS = (">ms", ">GFLOP/s", ">Share", "#")
_LONGEST_NAME = 56
_LONGEST_EXPRESSION = 160
_BAR_WIDTH = 20
_EIGHTHS = " ▏▎▍▌▋▊▉"
_LEVELS = " ▁▂▃▄▅▆▇█"
ASCII_BLOCKS = str.maketrans("▏▎▍▌▋▊▉█▁▂▃▄▅▆▇", "||||####..::-=+")
"""For a terminal that cannot show the bars."""


class Section(NamedTuple):
    title: str
    columns: Sequence[str]
    """A leading `>` aligns a column to the right, and a leading `#` marks it as a chart."""
    rows: Sequence[Sequence[str]]
    note: str = ""


def sections(statistics: Statistics) -> list[Section]:
    """Every cell is printable, but not yet escaped for a format."""
    builders = (
        _overview,
        _targets,
        _ports,
        _language_model,
        _parameters,
        _operators,
        _costliest,
        _gaps,
        _ensembles,
        _weights,
    )
    return [
        section._replace(
            rows=[[printable(cell) for cell in row] for row in section.rows], note=printable(section.note)
        )
        for section in (*(build(statistics) for build in builders), *_measured(statistics["profile"]))
        if section.rows
    ]


def _overview(statistics: Statistics) -> Section:
    profile = statistics["profile"]
    opsets = [f"{domain_name(domain)} {version}" for domain, version in statistics["opsets"].items()]
    functions = f", and {counted(count, 'function')}" if (count := statistics["n_functions"]) else ""
    peak = profile["peak_activation_bytes"]
    rows = [
        ("Producer", _short(statistics["producer"]) or "not recorded"),
        ("Opsets", f"{_short(', '.join(opsets), 100) or 'none'} (IR version {statistics['ir_version']})"),
        ("ONNX Runtime", _runtime(statistics["oldest_onnxruntime"])),
        ("Nodes", f"{statistics['n_nodes']:,}{functions}"),
        ("Parameters", _parameter_count(statistics)),
        *_arithmetic(statistics),
        ("Peak activations", "unknown" if peak is None else byte_size(peak)),
    ]
    sizes = ", ".join(f"{name}={size}" for name, size in profile["assumed_sizes"].items())
    note = f"Costs assume {_short(sizes, 200)}. Set others with --dim or --input-shape."
    return Section("Model", ("", ""), rows, note if sizes else "")


def _parameter_count(statistics: Statistics) -> str:
    stored, logical = statistics["n_parameters"], statistics["n_logical_parameters"]
    text = f"{stored:,} ({byte_size(statistics['parameter_bytes'])})"
    return text if logical == stored else f"{logical:,}, packed into {text}"


def _runtime(release: str | None) -> str:
    if release is None:
        return "no known release loads it"
    is_first = release == spell(min(known_releases()))
    return f"{release} (the oldest on record) or later" if is_first else f"needs {release} or later"


def _targets(statistics: Statistics) -> Section:
    return Section("Targets", ("", ""), [(row["target"], row["summary"]) for row in statistics["targets"]])


def _arithmetic(statistics: Statistics) -> Iterator[tuple[str, str]]:
    profile, expression = statistics["profile"], statistics["flops_expression"]
    known = sum(profile["known_flops_per_op_type"].values())
    partial = f"at least {_exact(known)}" if known else "unknown"
    yield "FLOPs", partial if profile["flops"] is None else _exact(profile["flops"])
    if expression and statistics["total_estimated_flops"] is None and len(expression) <= _LONGEST_EXPRESSION:
        yield "FLOPs at any size", expression
    yield "MACs", "unknown" if profile["macs"] is None else _exact(profile["macs"])


def _ports(statistics: Statistics) -> Section:
    rows, hidden, accepted = [], 0, statistics["accepted_sizes"]
    for side in ("input", "output"):
        ports = statistics[f"{side}s"]
        for port in ports[:_MOST_ROWS]:
            limits = accepted.get(port["name"], ()) if side == "input" else ()
            cells = (
                _short(port["name"]),
                port["type"],
                _shape(port["shape"]),
                _short("; ".join(limits), 120),
            )
            rows.append((side, *cells))
        hidden += len(ports[_MOST_ROWS:])
    columns = ("", "Name", "Type", "Shape", "Accepts")[: 5 if accepted else 4]
    return Section("Inputs and outputs", columns, [row[: len(columns)] for row in rows], _more(hidden))


def _language_model(statistics: Statistics) -> Section:
    if not (figures := statistics["language_model"]):
        return Section("Language model", (), ())
    context = f"{figures['context']:,}"
    rows = [
        (title, spell(figures[key]))
        for title, key, spell in (
            ("KV cache per token", "kv_bytes_per_token", byte_size),
            ("Greatest context", "max_context", "{:,} tokens".format),
            (f"FLOPs to prefill {context} tokens", "prefill_flops", _scaled),
            ("FLOPs per decoded token", "decode_flops", _scaled),
            ("Memory to prefill", "prefill_memory_bytes", byte_size),
            ("Memory to decode", "decode_memory_bytes", byte_size),
        )
        if figures[key] is not None
    ]
    note = f"At a context of {context} tokens. Memory counts weights, activations, and the old and new cache."
    return Section("Language model", ("", ""), rows, note)


def _parameters(statistics: Statistics) -> Section:
    rows = [
        (
            dtype,
            f"{row['n_tensors']:,}",
            f"{row['n_parameters']:,}",
            byte_size(row["bytes"]),
            *_share(row["bytes"], statistics["parameter_bytes"]),
        )
        for dtype, row in statistics["parameters_per_dtype"].items()
    ]
    return Section("Parameters", ("Type", ">Tensors", ">Elements", ">Size", ">Share", "#"), rows)


def _operators(statistics: Statistics) -> Section:
    counts, profile = statistics["node_count_per_op_type"], statistics["profile"]
    flops, known = profile["flops_per_op_type"], Counter(profile["known_flops_per_op_type"])
    total = known.total()
    rows = []
    for op_type in sorted(counts | flops, key=lambda name: (-known[name], -counts.get(name, 0), name)):
        text = _scaled(known[op_type])
        if flops.get(op_type, 0) is None:
            text = f"{text} + ?" if known[op_type] else "?"
        count = f"{counts[op_type]:,}" if op_type in counts else "-"
        rows.append((_short(op_type), count, text, *_share(known[op_type], total)))
    notes = [_more(len(rows[2 * _MOST_ROWS :])), _partial(profile) if total else ""]
    if statistics["n_functions"]:
        notes.append("FLOPs include the work inside functions. Node counts do not.")
    columns = ("Operator", ">Nodes", ">FLOPs", ">Share", "#")
    return Section("Operators", columns, rows[: 2 * _MOST_ROWS], " ".join(filter(None, notes)))


def _costliest(statistics: Statistics) -> Section:
    profile = statistics["profile"]
    total = sum(profile["known_flops_per_op_type"].values())
    rows = [
        (_node(row), _short(row["op_type"]), _scaled(row["flops"]), *_share(row["flops"], total))
        for row in profile["costliest_nodes"]
    ]
    columns = ("Node", "Operator", ">FLOPs", ">Share", "#")
    return Section("Costliest nodes", columns, rows, _partial(profile))


def _partial(profile: Statistics) -> str:
    gaps = len(profile["unestimated_nodes"])
    return f"Shares leave out the {counted(gaps, 'node')} that could not be estimated." if gaps else ""


def _gaps(statistics: Statistics) -> Section:
    by_reason: dict[str, list[Statistics]] = {}
    for row in statistics["profile"]["unestimated_nodes"]:
        by_reason.setdefault(row["reason"], []).append(row)
    rows = [
        (f"{len(nodes):,}", _short(reason, 100), _node(nodes[0]), _short(nodes[0]["op_type"]))
        for reason, nodes in by_reason.items()
    ]
    return Section("Not estimated", (">Nodes", "Reason", "First node", "Operator"), rows[:_MOST_ROWS])


def _ensembles(statistics: Statistics) -> Section:
    rows = []
    for row in statistics["tree_ensembles"]:
        if "problem" in row:
            rows.append((_node(row), row["op_type"], *"?????", row["problem"]))
            continue
        counts = (f"{row[key]:,}" for key in ("n_trees", "n_nodes", "n_leaves", "n_features", "n_outputs"))
        splits = [f"{mode} {count:,}" for mode, count in sorted(row["hist_rules"].items()) if mode != "LEAF"]
        rows.append((_node(row), row["kind"], *counts, _short(", ".join(splits), 100)))
    columns = ("Node", "Kind", ">Trees", ">Nodes", ">Leaves", ">Features", ">Outputs", "Splits")
    return Section("Tree ensembles", columns, rows)


def _weights(statistics: Statistics) -> Section:
    rows = [
        (
            _short(row["name"], 36),
            row["dtype"] + _shape(row["shape"]),
            *("" if row[key] is None else f"{row[key]:.3g}" for key in ("min", "mean", "max")),
            f"{row['n_zeros'] / row['size']:.0%}" if row["n_zeros"] else "",
            _histogram(row["hist_y"]) if row["min"] != row["max"] else "",
            _remark(row),
        )
        for row in statistics.get("tensors", ())
    ]
    columns = ("Tensor", "Type", ">Min", ">Mean", ">Max", ">Zeros", "#Histogram", "")
    return Section("Weights", columns, rows)


def _measured(profile: Statistics) -> Iterator[Section]:
    if "latency_ms" not in profile:
        return
    kernels, (low, high), peak = (
        profile["kernels"],
        profile["latency_quartiles_ms"],
        profile["peak_memory_bytes"],
    )
    threads = f", {counted(profile['threads'], 'thread')}" if profile["threads"] else ""
    rows = [
        ("Runtime", profile["runtime"] + threads),
        ("Input", _short(profile["input"], 200)),
        (
            "Latency",
            f"{profile['latency_ms']:g} ms (half of {profile['runs']:,} runs took {low:g} to {high:g} ms)",
        ),
        ("Load time", f"{profile['load_ms']:g} ms"),
        ("Peak memory", f"{byte_size(peak)}, with Python and the runtime" if peak else "unknown"),
    ]
    yield Section("Measured", ("", ""), rows)
    overhead = f"With the profiler, which slows each down a little, the kernels take {_ms(kernels):,.3f} ms."
    yield _time_by("operator", kernels, lambda kernel: kernel["op_type"])._replace(note=overhead)
    if any(kernel["module"] for kernel in kernels):
        # The layers of a stack each take little, and are changed together.
        yield _time_by(
            "module", kernels, lambda kernel: re.sub(r"\b\d+\b", "*", kernel["module"] or "(none)", count=1)
        )
    yield _slowest(kernels)
    yield Section("Notes on speed", ("",), [(note,) for note in profile["notes"]])


def _time_by(subject: str, kernels: list[Statistics], key: Callable[[Statistics], str]) -> Section:
    groups: dict[str, list[Statistics]] = {}
    for kernel in kernels:
        groups.setdefault(key(kernel), []).append(kernel)
    ranked = sorted(groups.items(), key=lambda group: -_ms(group[1]))
    total = _ms(kernels)
    rows = [(_short(name), f"{len(own):,}", *_time_cells(own, total)) for name, own in ranked[:_SLOWEST]]
    return Section(f"Time by {subject}", (subject.title(), ">Kernels", *_TIME_COLUMNS), rows)


def _slowest(kernels: list[Statistics]) -> Section:
    rows, total = [], _ms(kernels)
    for kernel in kernels[:_SLOWEST]:
        first, *fused = kernel["nodes"] or ["(not known)"]
        name = "for " * kernel["added"] + _short(first) + f" +{len(fused)}" * bool(fused)
        source = str(Source(**kernel["source"])._replace(function=None)) if kernel["source"] else ""
        rows.append((name, _short(kernel["op_type"]), *_time_cells([kernel], total), source))
    columns = ("Node", "Kernel", *_TIME_COLUMNS, "Source" * any(row[-1] for row in rows))
    return Section("Slowest nodes", columns, rows)


def _ms(kernels: list[Statistics]) -> float:
    return float(sum(kernel["ms"] for kernel in kernels))


def _time_cells(kernels: list[Statistics], total: float) -> tuple[str, ...]:
    """A rate needs the FLOPs of all that is the file's own work."""
    ms, flops = _ms(kernels), [kernel["flops"] for kernel in kernels if not kernel["added"]]
    rate = sum(flops) / ms / 1e6 if ms and None not in flops else 0
    shares = _share(round(ms * 1e4), round(total * 1e4))
    return f"{ms:,.3f}" if total < 10 else f"{ms:,.1f}", f"{rate:,.1f}" if rate >= 0.05 else "", *shares


def _remark(tensor: Statistics) -> str:
    if tensor["n_nan"] is None:
        return "data cannot be read"
    counts = (("NaN", tensor["n_nan"]), ("infinite", tensor["n_inf"]))
    return ", ".join(f"{count:,} {kind}" for kind, count in counts if count)


def _short(name: str, most: int = _LONGEST_NAME) -> str:
    """The end of a scoped name tells more than its start."""
    return name if len(name) <= most else f"{name[: most // 4]}...{name[most // 4 + 3 - most :]}"


def _node(row: Statistics) -> str:
    return _short(row["name"] or row["location"])


def _shape(shape: list[Any] | None) -> str:
    sizes = ("?" if size is None else str(size) for size in shape or ())
    return "" if shape is None else _short(f"[{','.join(sizes)}]", 80)


def _more(hidden: int) -> str:
    return f"{hidden:,} more are in --output-format json." if hidden else ""


def _scaled(number: int) -> str:
    for power, prefix in enumerate(("", " K", " M", " G", " T", " P", " E")):
        if number < 999.5 * 1000**power:
            return f"{number / 1000**power:.3g}{prefix}"
    return f"{number:.2e}"


def _exact(number: int) -> str:
    return str(number) if number < 1000 else f"{_scaled(number)} ({number:,})"


def _share(part: int, whole: int) -> tuple[str, str]:
    if not part:
        return "", ""
    full, eighths = divmod(part * _BAR_WIDTH * 8 // whole, 8)
    percentage = f"{part / whole:.1%}"
    return "<0.1%" if percentage == "0.0%" else percentage, ("█" * full + _EIGHTHS[eighths]).strip()


def _histogram(counts: list[int]) -> str:
    """A bin that is not empty always shows, so that outliers do."""
    tallest = max(counts, default=0) or 1
    return "".join(_LEVELS[-(-count * 8 // tallest)] for count in counts).rstrip()
