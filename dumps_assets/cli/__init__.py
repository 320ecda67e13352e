"""The `dumps-assets` command. Each subcommand is a module, imported only when it is run."""

import atexit
import gc
import os
import sys
import traceback
from collections.abc import Sequence
from importlib import import_module

from dumps_assets.cli.arguments import parse_arguments
from dumps_assets.errors import Fault, UsageError, describe


def main(argv: Sequence[str] | None = None) -> int:
    """0: done. 1: a job or an error-level check failed. 2: bad usage or settings."""
    arguments = parse_arguments(argv)
    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
    # Imports and manifests make many lasting objects, which the collector would scan over and over.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        status: int = import_module(f"dumps_assets.cli.{arguments.command}").run(arguments)
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (Fault, OSError) as error:
        if arguments.verbose:
            traceback.print_exc()
        print(f"error: {describe(error)}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        print("interrupted; run it again to continue", file=sys.stderr)
        return 130
