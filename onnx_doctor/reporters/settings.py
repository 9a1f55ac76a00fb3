"""Settings as the TOML that would give them."""

import json
from collections.abc import Iterable, Mapping

from onnx_doctor.analysis.algebra.size_sets import only_size, sizes_text
from onnx_doctor.lint.rule import Rule
from onnx_doctor.settings.globs import absolute
from onnx_doctor.settings.values import Settings


def render(settings: Settings, enabled: Iterable[Rule]) -> str:
    import textwrap

    lines = [f"# Settings file: {_value(str(settings.source)) if settings.source else 'none'}"]
    if settings.applied_overrides:
        lines.append(f"# Overrides applied: {', '.join(map(str, settings.applied_overrides))}")
    lines += [
        f"# {key} is not set" if value is None else f"{key} = {_value(value)}"
        for key, value in _keys(settings).items()
    ]
    for override in settings.overrides:
        keys = _keys(override.applied_to(Settings()))
        own = {key: keys[key] for key in (name.replace("_", "-") for name, _ in override.values)}
        lines += _table("overrides", {"files": [glob.pattern for glob in override.files], **own})
    for entry in settings.suppress:
        fields = {
            "rule": entry.rule,
            "file": entry.file and entry.file.pattern,
            "location": entry.location,
            "reason": entry.reason,
        }
        lines += _table("suppress", fields)
    codes = " ".join(rule.code for rule in enabled)
    lines += ["", "# Enabled rules:", *textwrap.wrap(codes, 80, initial_indent="# ", subsequent_indent="# ")]
    return "\n".join(lines)


def _keys(settings: Settings) -> dict[str, object]:
    flags, file = settings.flag_selectors, settings.selectors
    inherited = file if flags.select is None else flags._replace(extend_select=(), ignore=())
    return {
        "select": inherited.select,
        "extend-select": (*inherited.extend_select, *flags.extend_select),
        "ignore": (*(each for each in inherited.ignore if each not in flags.wanted), *flags.ignore),
        "severity": settings.severity,
        "severity-overrides": dict(settings.severity_overrides),
        "fail-on": settings.fail_on,
        "exclude": [glob.pattern for glob in settings.exclude],
        "per-file-ignores": {glob.pattern: selectors for glob, selectors in settings.per_file_ignores},
        "baseline": str(absolute(settings.baseline)) if settings.baseline else None,
        "unsafe-fixes": settings.unsafe_fixes,
        "weights": settings.weights,
        "run": settings.run,
        "ort": settings.ort,
        "ort-version": settings.ort_version,
        "ort-provider": settings.ort_provider,
        "targets": [each.label if each.version else each.name for each in settings.targets],
        "dims": {
            name: sizes[0][0] if only_size(sizes) is not None else sizes_text(sizes)
            for name, sizes in settings.dims
        },
    }


def _table(name: str, fields: Mapping[str, object]) -> list[str]:
    given = (f"{key} = {_value(value)}" for key, value in fields.items() if value is not None)
    return ["", f"[[{name}]]", *given]


def _value(value: object) -> str:
    if not isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    entries = ", ".join(f"{_value(key)} = {_value(each)}" for key, each in value.items())
    return f"{{ {entries} }}" if entries else "{}"
