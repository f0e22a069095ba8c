"""Where a flag with one value is given twice, the parser keeps the last and says nothing."""

from collections import Counter
from typing import Any

import typer
from typer.core import TyperCommand


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            takes_one = not (option.multiple or getattr(option, "is_flag", True))
            if times == 1 or not takes_one or ctx.resilient_parsing:
                continue
            advice = ". To apply all, join them with commas" if option.name == "selector" else ""
            typer.echo(f"warning: only the last {option.opts[0]} counts{advice}", err=True)
        return super().parse_args(ctx, args)
