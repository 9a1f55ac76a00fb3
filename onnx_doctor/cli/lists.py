"""Options that take several names."""

from collections.abc import Container, Sequence

import click


def taking_lists(*lists: str, paths: int) -> type[click.Command]:
    """A command in which, after that many paths, `--inputs a b` stands for `--inputs a --inputs b`."""

    class TakesLists(click.Command):
        def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
            options = [param for param in self.params if isinstance(param, click.Option)]
            with_value = {flag for option in options if not option.is_flag for flag in option.opts}
            spelled: list[str] = []
            option, awaits_value, seen = "", False, 0
            for arg in args:
                if awaits_value:
                    awaits_value = False
                elif arg.startswith("-"):
                    option, awaits_value = arg.partition("=")[0], arg in with_value
                elif seen >= paths and option in lists:
                    spelled.append(option)
                else:
                    seen += 1
                spelled.append(arg)
            return super().parse_args(ctx, spelled)

    return TakesLists


def split_names(given: Sequence[str], known: Container[str]) -> list[str]:
    """A comma separates names, unless the whole is a name."""
    return [name for text in given for name in ([text] if text in known else text.split(","))]
