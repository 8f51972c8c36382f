"""The wheel's `firth` command. It is outside the package, whose import would add NumPy's start to every call."""

import signal
import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec


def main() -> int:
    # Python's handler would not run until the command has ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    package = find_spec("firth")
    engine = package and PathFinder.find_spec("firth._engine", package.submodule_search_locations)
    if not engine or not engine.loader:
        sys.exit("error: the package firth is not installed beside this command")
    module = module_from_spec(engine)
    engine.loader.exec_module(module)
    return int(module.run_command(len(sys.argv) - 1))
