"""Running a script or a module exactly as Python does.

runpy's public functions leave `__file__` relative, and take `__main__` away again before threads and exit handlers end.
"""

import builtins
import os
import pkgutil
import runpy
import sys
from importlib.machinery import SourceFileLoader, SourcelessFileLoader
from types import ModuleType


def new_main() -> ModuleType:
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__builtins__=builtins, __annotations__={})
    return main


def run_module(name: str, *, sets_argv: bool = True) -> None:
    new_main()
    runpy._run_module_as_main(name, sets_argv)  # type: ignore[attr-defined]


def run_script(name: str) -> None:
    """`name` may also be a folder or a zip file with a `__main__.py`."""
    path = os.path.join(os.getcwd(), name)
    # `python -m` put the current folder first, unless it was told not to.
    has_own_folder = not (sys.flags.isolated or getattr(sys.flags, "safe_path", False))
    if has_own_folder:
        del sys.path[0]
    if pkgutil.get_importer(path) is not None:
        sys.path.insert(0, path)
        run_module("__main__", sets_argv=False)
        return
    if has_own_folder:
        sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
    loader: SourceFileLoader | SourcelessFileLoader
    if path.endswith(".pyc"):
        loader = SourcelessFileLoader("__main__", path)
        code = loader.get_code("__main__")
    else:
        loader = SourceFileLoader("__main__", path)
        code = compile(loader.get_data(path), path, "exec", dont_inherit=True)
    main = new_main()
    vars(main).update(__file__=path, __cached__=None, __loader__=loader)
    exec(code or "", vars(main))
