"""The `acl` command."""

from __future__ import annotations

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

import acl
from acl.cli import bench, files, info, model_bench, model_info, model_run, quantize, sizes


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # Scripts that shortened an option would break when a later one began the same way.
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"acl: error: {message}; see '{self.prog} --help'\n")


def _parsed(arguments: list[str]) -> argparse.Namespace:
    parser = _Parser(prog="acl", description="Fast CPU kernels and neural-network inference.")
    parser.add_argument("--version", action="version", version=f"acl {acl.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    command = commands.add_parser("info", help="show the CPU and the selectors, or a model and its plan")
    command.add_argument("model", nargs="?", metavar="MODEL", help="an ONNX or TFLite file")
    sizes.add_shape_option(command)
    command.add_argument("--selectors", action="store_true", help="list every selector, one on a line")
    command.set_defaults(handler=_info)

    command = commands.add_parser("bench", help="time the main operators beside NumPy, or a model")
    command.add_argument("model", nargs="?", metavar="MODEL", help="an ONNX or TFLite file")
    model_bench.add_options(command)
    command.add_argument("--json", metavar="FILE", help="also save the results, and what machine this is")
    command.set_defaults(handler=_bench)

    command = commands.add_parser("run", help="run a model on images, .npy files or folders of them")
    model_run.add_options(command)
    command.set_defaults(handler=model_run.run)

    command = commands.add_parser("quantize", help="make a smaller, faster model, and show what that costs")
    quantize.add_options(command)
    command.set_defaults(handler=quantize.run)

    # argparse lets options stand between positional arguments only in a parser without subcommands.
    for index, word in enumerate(arguments):
        if word in commands.choices and (not index or arguments[0].startswith("-")):
            return commands.choices[word].parse_intermixed_args(arguments[:index] + arguments[index + 1 :])
    return parser.parse_args(arguments)


def _info(options: argparse.Namespace) -> int:
    if options.shape and options.model is None:
        raise ValueError("--shape needs a MODEL")
    if options.selectors and options.model is not None:
        raise ValueError("give either a MODEL or --selectors")
    if options.model is not None:
        model_info.show(options)
    elif options.selectors:
        print("\n".join(acl.registry.names()))
    else:
        info.show()
    return 0


def _bench(options: argparse.Namespace) -> int:
    if options.model is None and (
        options.shape or options.runs or options.profile or options.trace or options.peers
    ):
        raise ValueError("--shape, --runs, --profile, --trace and --peers need a MODEL")
    if options.json is not None:
        files.check_writable(options.json)
    if options.threads:
        acl.set_num_threads(options.threads)
    return bench.run(options.json) if options.model is None else model_bench.run(options)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status. A user's mistake is one line on standard error."""
    options = _parsed(list(sys.argv[1:] if arguments is None else arguments))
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
        # A refused model has a line for each cause.
        text = str(error) if isinstance(error, acl.ModelError) else " ".join(str(error).split())
        print("acl: error:", text or type(error).__name__, file=sys.stderr)
        return 1
    return status
