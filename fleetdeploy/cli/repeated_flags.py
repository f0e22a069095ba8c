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
            # Half of a selection would reach targets that were meant to be left out.
            if option.name == "selector":
                advice = "it is given more than once. Join the parts with a comma, as in a=b,c=d."
                raise typer.BadParameter(advice, param_hint="--selector")
            typer.echo(f"warning: only the last {option.opts[0]} counts", err=True)
        return super().parse_args(ctx, args)
