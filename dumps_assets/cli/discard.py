"""`discard`."""

from argparse import Namespace

from dumps_assets.cli.review import review


def run(arguments: Namespace) -> int:
    return review(arguments, "discard_refresh")
