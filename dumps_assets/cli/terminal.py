"""What a job's messages look like in a terminal."""

import sys
from argparse import Namespace
from typing import NoReturn

from tqdm import tqdm

from dumps_assets.work.progress import Progress, Reporter

_BAR = "{desc}: {percentage:3.0f}%|{bar}| {n_fmt}/{total_fmt} pieces{postfix}"
_SECONDS_UNTIL_BAR = 2


class Terminal(Reporter):
    def __init__(self, arguments: Namespace) -> None:
        self.quiet: bool = arguments.quiet
        self.verbose: bool = arguments.verbose
        self._bar: tqdm[NoReturn] | None = None

    def debug(self, message: str) -> None:
        if self.verbose:
            self.info(message)

    def info(self, message: str) -> None:
        if not self.quiet:
            tqdm.write(message, sys.stderr)

    def warning(self, message: str) -> None:
        self.info(f"warning: {message}")

    def progress(self, progress: Progress, line_is_due: bool) -> None:
        has_bar = not self.quiet and sys.stderr.isatty()
        if has_bar and (self._bar is not None or progress.seconds >= _SECONDS_UNTIL_BAR):
            self._draw(progress)
        if line_is_due and (progress.ended or not has_bar):
            self.info(str(progress))

    def _draw(self, progress: Progress) -> None:
        if self._bar is None:
            self._bar = tqdm(desc=progress.title, total=progress.total, bar_format=_BAR, leave=False)
        self._bar.total = progress.total
        self._bar.set_postfix_str(f"ETA {progress.eta}", refresh=False)
        self._bar.update(progress.done - self._bar.n)
        if progress.ended:
            self._bar.close()
            self._bar = None
