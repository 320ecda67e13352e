"""`accept`."""

from argparse import Namespace

from dumps_assets.cli.review import review
from dumps_assets.operations.accept import checked_reason


def run(arguments: Namespace) -> int:
    return review(arguments, "accept_hold", reason=checked_reason(arguments.reason), by=arguments.by)
