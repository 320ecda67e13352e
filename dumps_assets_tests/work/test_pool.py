import os
import signal
import threading
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

from dumps_assets.errors import Fault, Transient
from dumps_assets.work.pieces import Piece, Retries
from dumps_assets.work.pool import Pool
from dumps_assets.work.progress import Progress, Reporter
from dumps_assets.work.runner import ASIDE, Runner, values_of
from dumps_assets_tests.support.project import Inline, Messages


@dataclass(frozen=True)
class Scripted(Piece):
    """Does the next thing in its script on each try."""

    name: str
    script: tuple[str, ...]
    log: Path

    @property
    def family(self):
        return self.name

    def run(self):
        with self.log.open("a") as log:
            step = self.script[log.tell()]
            log.write(".")
        if step == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if step != "ok":
            raise {"blip": Transient, "fault": Fault, "bug": KeyError}[step](step)
        return self.name


class Lines(Reporter):
    def __init__(self):
        self.lines = []

    def progress(self, progress, line_is_due):
        if line_is_due:
            self.lines.append(str(progress))


def test_only_long_work_has_lines_of_progress(monkeypatch):
    for seconds_a_piece, expected in (
        (1, []),
        (6, ["job: 2/3 pieces, ETA 0:00:06", "job: 3/3 pieces, took 0:00:18"]),
    ):
        reporter, clock = Lines(), SimpleNamespace(now=0)
        clock.monotonic = lambda clock=clock: clock.now
        monkeypatch.setattr("dumps_assets.work.progress.time", clock)
        with Progress("job", 3, reporter) as progress:
            for _ in range(3):
                clock.now += seconds_a_piece
                progress.advance()
        assert reporter.lines == expected


def test_pieces_are_retried_and_fail_by_family(tmp_path, monkeypatch):
    monkeypatch.setattr("dumps_assets.work.progress._SECONDS_BETWEEN_LINES", 0)
    scripts = [
        ("steady", "ok"),
        ("blips", "blip blip ok"),
        ("killed", "die ok"),
        ("hopeless", "blip blip blip"),
        ("doomed", "die die die"),
        ("broken", "fault"),
        ("broken", "ok"),
        ("buggy", "bug"),
    ]
    pieces = [
        Scripted(name, tuple(steps.split()), tmp_path / str(n)) for n, (name, steps) in enumerate(scripts)
    ]
    reporter = Lines()
    with closing(Pool(2)) as pool:
        runner = Runner(pool, Retries(3, 0), reporter)
        with runner.progress("job") as progress:
            outcomes = dict(runner.run(pieces, progress, at_once=1))
    assert [outcomes[piece].value or outcomes[piece].error for piece in pieces] == [
        "steady",
        "blips",
        "killed",
        "blip (after 3 tries)",
        "the worker process died; it may have run out of memory",
        "fault",
        "fault",
        "KeyError: 'bug'",
    ]
    assert not pieces[6].log.exists()
    assert reporter.lines[0].startswith("job: 1/8 pieces, ETA 0:")
    assert reporter.lines[-1].startswith("job: 8/8 pieces, took 0:")


def test_flows_that_step_aside_wait_together_and_may_hand_over_more_pieces():
    meeting, ended = threading.Barrier(2, timeout=30), []

    class Name(Piece):
        family = "names"

        def run(self):
            return threading.current_thread().name

    def flow():
        yield ASIDE
        meeting.wait()
        ended.extend((yield from values_of([Name()])))

    runner = Runner(Inline(), Retries(1, 0), Messages())
    runner.drive([flow(), flow()], runner.progress("test"))
    assert ended == ["MainThread"] * 2


def test_a_flow_that_has_left_a_piece_unfinished_does_not_step_aside():
    class Nothing(Piece):
        family = "nothing"

        def run(self):
            return None

    threads = []

    def flow():
        yield [Nothing(), Nothing()]
        sent = yield ASIDE
        threads.append((threading.current_thread().name, sent))

    runner = Runner(engine := Inline(), Retries(1, 0), Messages())
    runner.drive([flow()], runner.progress("test"))
    assert threads == [("MainThread", None)] and len(engine.ran) == 1
