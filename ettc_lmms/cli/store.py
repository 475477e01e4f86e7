"""`ettc store`: list, size and prune the sample store."""

import shutil
from argparse import Namespace
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from ettc_lmms.errors import EttcError
from ettc_lmms.store.files import store_root
from ettc_lmms.store.inventory import Stock, inventory


def add_to(commands: Any) -> None:
    """Add the subcommand to argparse's subparsers."""
    parser = commands.add_parser("store", help="list, size and prune the sample store")
    parser.set_defaults(run=_list)
    actions = parser.add_subparsers(metavar="ACTION")
    actions.add_parser("list", help="show each member's samples (the default)")
    actions.add_parser("size", help="show the total only").set_defaults(run=_size)
    prune = actions.add_parser("prune", help="delete the shelves that meet every condition given")
    prune.set_defaults(run=_prune)
    prune.add_argument("names", nargs="*", metavar="NAME", help="a shelf's id or a member's name")
    prune.add_argument("--unused-for", type=float, metavar="DAYS", help="no run used it since")
    prune.add_argument("--spent", action="store_true", help="no sample in it can be reused")
    prune.add_argument("--yes", action="store_true", help="delete; without it, only show")


def _list(args: Namespace) -> None:
    _show(inventory(store_root()))


def _size(args: Namespace) -> None:
    print(_total(inventory(store_root())))


def _prune(args: Namespace) -> None:
    if not (args.names or args.spent or args.unused_for is not None):
        raise EttcError("say what to prune: a shelf's id, a member's name, --unused-for or --spent")
    if args.unused_for is not None and not 0 <= args.unused_for <= 36500:
        raise EttcError(f"--unused-for takes 0 to 36500 days, not {args.unused_for}")
    stocks = inventory(store_root())
    if unknown := set(args.names).difference(*map(_names, stocks)):
        raise EttcError(f"the store has no shelf or member called {', '.join(sorted(unknown))}")
    chosen = [
        stock
        for stock in stocks
        if (not args.names or _names(stock) & set(args.names))
        and (not args.spent or not stock.samples)
        and (not args.unused_for or datetime.now() - stock.used > timedelta(args.unused_for))
    ]
    _show(chosen)
    if not args.yes:
        print("Nothing was deleted. Add --yes to delete these.")
        return
    for stock in chosen:
        shutil.rmtree(stock.folder)
    print("Deleted.")


def _names(stock: Stock) -> set[str]:
    return {stock.folder.name[:8], stock.folder.name, stock.header.get("member", "")}


def _show(stocks: Sequence[Stock]) -> None:
    rows = [("id", "member", "settings", "prompts", "samples", "size", "last used")]
    rows += [
        (
            stock.folder.name[:8],
            stock.header.get("member", "?"),
            _settings(stock.header),
            f"{stock.prompts:,}",
            f"{stock.samples:,}",
            f"{stock.size / 1e6:,.1f} MB",
            f"{stock.used:%Y-%m-%d}",
        )
        for stock in stocks
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows if stocks else ():
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    print(_total(stocks))


def _settings(header: dict[str, Any]) -> str:
    if not header:
        return "?"
    shown = "T={temperature} k={top_k} p={top_p} tokens={max_new_tokens} seed={seed}"
    return shown.format_map({**header["settings"], "seed": header["seed"]})


def _total(stocks: Sequence[Stock]) -> str:
    samples, size = sum(s.samples for s in stocks), sum(s.size for s in stocks)
    return f"{samples:,} samples, {size / 1e6:,.1f} MB, in {store_root()}"
