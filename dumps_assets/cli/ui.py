"""`ui`: Dagster's webserver and daemon, on loopback."""

import os
import socket
import sys
from argparse import Namespace
from typing import NoReturn

from dumps_assets.cli.instance import dagster_home, open_instance
from dumps_assets.cli.scaffold import write_workspace
from dumps_assets.errors import UsageError, describe
from dumps_assets.farm.settings_file import CONFIG_VARIABLE
from dumps_assets.project import load_settings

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
        home = dagster_home(settings)
    environment = os.environ | {
        CONFIG_VARIABLE: str(settings.file),
        "DAGSTER_HOME": str(home),
        "PYTHONWARNINGS": "ignore:Function `dev_command`",
    }
    print(f"The UI will be at http://{_HOST}:{arguments.port}; stop it with Ctrl-C.", flush=True)
    level = "info" if arguments.verbose else "warning"
    options = [
        "--workspace",
        str(write_workspace(settings.root)),
        "--host",
        _HOST,
        "--port",
        str(arguments.port),
    ]
    os.chdir(settings.root)
    os.execve(
        sys.executable, [sys.executable, "-m", "dagster", "dev", *options, "--log-level", level], environment
    )
