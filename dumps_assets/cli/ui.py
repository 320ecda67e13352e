"""`ui`: Dagster's webserver and daemon, on loopback."""

import glob
import os
import runpy
import signal
import socket
import sys
import tempfile
import warnings
from argparse import Namespace
from pathlib import Path

from dumps_assets.cli.instance import dagster_home, open_instance
from dumps_assets.cli.scaffold import write_workspace
from dumps_assets.errors import UsageError, describe
from dumps_assets.project import load_settings
from dumps_assets.settings.file import CONFIG_VARIABLE

_HOST = "127.0.0.1"


def run(arguments: Namespace) -> int:
    settings = load_settings(arguments.config)
    try:
        socket.create_server((_HOST, arguments.port)).close()
    except (OSError, OverflowError) as error:
        raise UsageError(
            f"cannot use port {arguments.port}: {describe(error)}; choose another with --port"
        ) from None
    with open_instance(settings):
        home = _without_glob_characters(dagster_home(settings))
    os.environ.update({CONFIG_VARIABLE: str(settings.file), "DAGSTER_HOME": str(home)})
    print(f"The UI will be at http://{_HOST}:{arguments.port}; stop it with Ctrl-C.", flush=True)
    workspace = str(write_workspace(settings.root))
    level = "info" if arguments.verbose else "warning"
    # A shell's background job starts deaf to SIGINT, and Dagster treats SIGTERM as it finds SIGINT treated.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.chdir(settings.root)
    warnings.filterwarnings("ignore", "Function `dev_command`")
    options = ["--workspace", workspace, "--host", _HOST, "--port", str(arguments.port), "--log-level", level]
    # As `python -m dagster dev`, but in this process, which has loaded Dagster already and gets the signals.
    sys.argv[1:] = ["dev", *options]
    runpy.run_module("dagster", run_name="__main__")
    return 0


def _without_glob_characters(home: Path) -> Path:
    """Dagster takes `$DAGSTER_HOME` for a glob pattern, so it reaches a folder named `a[1]` through a link.

    The link stays when the UI stops, as a run that is under way still needs it.
    """
    if glob.escape(str(home)) == str(home):
        return home
    link = Path(tempfile.mkdtemp(prefix="dumps-assets-")) / "dagster_home"
    link.symlink_to(home)
    return link
