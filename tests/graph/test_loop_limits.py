"""Loops that never end can be stopped, and those that would pass a limit are refused."""

import pytest

pytest.importorskip("onnx")
from support.control_flow import body, counted, inner
from support.processes import run_python

_SPINNING = inner(counted("u", "v", "v = Neg(u)"))
_GROWING = "s = Concat<axis=0>(h, x)  g = Slice(s, zeros, j)"
ENDLESS = [
    f"y = Loop{counted('h', 'g', 'g = Neg(h)')}(endless, yes, x)",
    f"y = Loop{body('h', 'g', 'g = Neg(h)  go = Less(zero, n)')}(, yes, x)",
    f"y = Loop{counted('h', 'g', f'g = Loop{_SPINNING}(endless, yes, h)')}(two, yes, x)",
    f"y = Loop{counted('h', 'g', f'k = Mod(i, three)  j = Add(k, ones)  {_GROWING}')}(endless, yes, x)",
]


def test_an_endless_loop_can_be_stopped():
    code = f"""
        import os, signal, threading, acl, acl.ort, numpy as np
        from support.control_flow import built
        signal.signal(signal.SIGINT, signal.default_int_handler)
        feed = {{"x": np.ones((20000, 4), np.float32)}}
        def stopped(run, stop, *arguments):
            threading.Timer(0.1, stop, arguments).start()
            try:
                run()
            except BaseException as error:
                print(type(error).__name__)
        for text in {ENDLESS}:
            session = acl.ort.InferenceSession(built(text).SerializeToString())
            options = acl.ort.RunOptions()
            stopped(lambda: session.run(None, feed), os.kill, os.getpid(), signal.SIGINT)
            stopped(lambda: session.run(None, feed, options), setattr, options, "terminate", True)
        print(acl.negative(feed["x"]).max())
    """
    assert run_python(code).split() == ["KeyboardInterrupt", "Fail"] * len(ENDLESS) + ["-1.0"]


def test_what_would_pass_a_limit_is_refused_without_memory():
    appending = counted("seq(float[]) s", "seq(float[]) t", "t = SequenceInsert(s, x)")
    rows, growing = counted("", "o", "o = Neg(x)"), counted("h", "g", "g = Concat<axis=0>(h, x)")
    wide = "wide = Expand(half, count)"
    cases = [
        (2**31 + 1, f"y = Loop{counted('h', 'g', 'g = Neg(h)')}(count, yes, x)"),
        (2**40, f"y = Loop{growing}(count, yes, x)"),
        (2**30, f"y = Loop{rows}(count, yes)"),
        (2**63 - 1, f"y = Loop{rows}(count, yes)"),
        (2**20 + 1, f"e = SequenceEmpty()  y = Loop{appending}(count, yes, e)"),
        (2**63 - 1, f"e = SequenceEmpty()  y = Loop{appending}(count, yes, e)"),
        (2**20 + 1, f"{wide}  y = SplitToSequence(wide)"),
        (2**40, f"{wide}  y = SplitToSequence(wide, two)"),
        (2**40, f"{wide}  y = RandomNormalLike(wide)"),
    ]
    code = f"""
        import resource, acl, numpy as np
        from support.control_flow import built
        def run(count, text):
            acl.load(built(text, "float[n, 4] x, int64[1] count"))(np.ones((3, 4), np.float32), [count])
        run(2, {cases[0][1]!r})
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (64 << 20),) * 2)
        for case in {cases}:
            try:
                run(*case)
            except acl.ModelError as error:
                print("limit" in str(error) or error)
    """
    assert run_python(code).split("\n") == ["True"] * len(cases)
