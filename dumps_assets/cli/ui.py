"""`ui`: Dagster's webserver and daemon, on loopback."""

import os
import signal
import socket
import warnings
from argparse import Namespace
from typing import NoReturn

from dagster._cli.dev import dev_command

from dumps_assets.cli.instance import dagster_home, open_instance
from dumps_assets.cli.scaffold import write_workspace
from dumps_assets.errors import UsageError, describe
from dumps_assets.project import load_settings
from dumps_assets.settings.file import CONFIG_VARIABLE

_HOST = "127.0.0.1"


def run(arguments: Namespace) -> NoReturn:
    settings = load_settings(arguments.config)
    try:
        socket.create_server((_HOST, arguments.port)).close()
    except (OSError, OverflowError) as error:
        raise UsageError(
            f"cannot use port {arguments.port}: {describe(error)}; choose another with --port"
        ) from None
    with open_instance(settings):
        os.environ.update({CONFIG_VARIABLE: str(settings.file), "DAGSTER_HOME": str(dagster_home(settings))})
    print(f"The UI will be at http://{_HOST}:{arguments.port}; stop it with Ctrl-C.", flush=True)
    workspace = str(write_workspace(settings.root))
    level = "info" if arguments.verbose else "warning"
    # A shell's background job starts deaf to SIGINT, and Dagster treats SIGTERM as it finds SIGINT treated.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.chdir(settings.root)
    warnings.filterwarnings("ignore", "Function `dev_command`")
    # In this process, which has loaded Dagster already and hands its instance to the services.
    dev_command.main(
        ["--workspace", workspace, "--host", _HOST, "--port", str(arguments.port), "--log-level", level]
    )
