"""What a command says on standard error while it works."""

from __future__ import annotations

import shutil
import sys
import time

# Seconds between reports. A terminal gets one line, rewritten.
_ON_TERMINAL, _IN_LOG = 0.1, 5.0
_BAR_WIDTH = 24


def warn(text: object) -> None:
    erase = "\r\033[K" * sys.stderr.isatty()
    print(f"{erase}acl: warning:", *str(text).split(), file=sys.stderr, flush=True)


class Progress:
    """A bar for the length of a `with` block. In a log it appears only for work that takes a while."""

    def __init__(self, task: str) -> None:
        self._task, self._is_terminal = task, sys.stderr.isatty()
        self._begin = time.monotonic()
        self._due = self._begin + (0 if self._is_terminal else _IN_LOG)

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()

    def show(self, done: int, total: int) -> None:
        if (now := time.monotonic()) < self._due:
            return
        bar = "#" * (_BAR_WIDTH * done // total)
        left = f", {(now - self._begin) * (total - done) / done:.0f} s left" if done else ""
        line = f"{self._task} [{bar:<{_BAR_WIDTH}}] {done}/{total}{left}"
        if self._is_terminal:
            line = f"\r{line[: shutil.get_terminal_size().columns - 1]}\033[K"
        print(line, end="" if self._is_terminal else "\n", file=sys.stderr, flush=True)
        self._due = now + (_ON_TERMINAL if self._is_terminal else _IN_LOG)

    def clear(self) -> None:
        """Makes room for other output. The next `show` draws the bar again."""
        if self._is_terminal:
            print("\r\033[K", end="", file=sys.stderr, flush=True)
            self._due = 0
