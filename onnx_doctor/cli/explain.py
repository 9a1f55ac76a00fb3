"""`onnx-doctor explain`."""

import click

from onnx_doctor.cli.options import plugin_option, plugins_for
from onnx_doctor.cli.terminal import color_option
from onnx_doctor.lint.rule import RuleRegistry
from onnx_doctor.reporters.rule_pages import page
from onnx_doctor.text.suggestions import did_you_mean
from onnx_doctor.text.wording import quote


def complete_rule(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    keys = (key for rule in RuleRegistry() for key in (rule.code, rule.name))
    return [key for key in keys if key.startswith(typed)]


@click.command("explain")
@click.argument("key", metavar="RULE", shell_complete=complete_rule)
@plugin_option
@color_option
def command(key: str, references: tuple[str, ...]) -> None:
    """Describe RULE, a code or a name, with examples."""
    rules = RuleRegistry()
    if key not in rules:  # plugins import onnx, so they are loaded only when needed
        rules = plugins_for(references).rules
    if key not in rules:
        hint = did_you_mean(key, (each for rule in rules for each in (rule.code, rule.name)))
        raise click.UsageError(f"Unknown rule {quote(key)}.{hint or ' See `list-rules`.'}")
    click.echo(page(rules[key]))
