"""The `acl` command."""

from __future__ import annotations

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

import acl
from acl.cli import bench, info, model_bench, models

__all__ = ["main"]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"acl: error: {message}; see '{self.prog} --help'\n")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="acl", description="Fast CPU kernels and neural-network inference.")
    parser.add_argument("--version", action="version", version=f"acl {acl.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    command = commands.add_parser("info", help="show the CPU and the selectors, or a model and its plan")
    command.add_argument("model", nargs="?", metavar="MODEL", help="an ONNX file")
    models.add_size_option(command)
    command.add_argument("--selectors", action="store_true", help="list every selector, one on a line")
    command.set_defaults(handler=_info)

    command = commands.add_parser("bench", help="time the main operators beside NumPy, or a model")
    command.add_argument("model", nargs="?", metavar="MODEL", help="an ONNX file")
    model_bench.add_options(command)
    command.add_argument("--json", metavar="FILE", help="also save the results, and what machine this is")
    command.set_defaults(handler=_bench)

    command = commands.add_parser("run", help="run a model on .npy files or images")
    models.add_run_options(command)
    command.set_defaults(handler=models.run)
    return parser


def _info(options: argparse.Namespace) -> int:
    if options.model is not None:
        models.show(options)
    elif options.selectors:
        print("\n".join(acl.registry.names()))
    else:
        info.show()
    return 0


def _bench(options: argparse.Namespace) -> int:
    if options.threads:
        acl.set_num_threads(options.threads)
    return bench.run(options.json) if options.model is None else model_bench.run(options)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status. A user's mistake is one line on standard error."""
    options = _parser().parse_args(arguments)
    try:
        status: int = options.handler(options)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
        print("acl: error:", " ".join(str(error).split()) or type(error).__name__, file=sys.stderr)
        return 1
    return status
