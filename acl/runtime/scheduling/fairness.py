"""Planning holds the GIL, and Python would keep other threads waiting 5 ms each time that they need it."""

import threading
import time

_LONGEST_TURN = 0.001  # Seconds.
_turn_ends = 0.0


def let_other_threads_run() -> None:
    global _turn_ends
    if time.monotonic() > _turn_ends:
        if threading.active_count() > 1:
            time.sleep(1e-6)  # Long enough for a waiting thread to wake, which merely releasing is not.
        _turn_ends = time.monotonic() + _LONGEST_TURN
