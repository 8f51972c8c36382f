"""python -m firth.accel [options] SCRIPT | -m MODULE [its arguments]"""

import argparse
import atexit
import os
import sys

from ..errors import FirthError
from . import SMALLEST_CORPUS, install, report
from ._script import run_module, run_script


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m firth.accel",
        usage="%(prog)s [options] SCRIPT | -m MODULE [its arguments]",
        description="Run unchanged gensim and fastText code on firth's engine.",
        allow_abbrev=False,
    )
    parser.add_argument("--strict", action="store_true", help="fail where the engine cannot train, and do not warn")
    parser.add_argument("--report", action="store_true", help="at the end, say what ran where")
    parser.add_argument("--no-fasttext", action="store_true", help="leave `import fasttext` to fastText itself")
    parser.add_argument("--device", default="auto", help="auto, cpu, gpu, or an index or part of a name")
    parser.add_argument("--threads", type=int, metavar="N", help="default: the model's workers, up to the cores")
    parser.add_argument("--reproducible", action="store_true", help="the same bytes on any number of threads")
    parser.add_argument(
        "--smallest-corpus",
        type=int,
        default=SMALLEST_CORPUS,
        metavar="WORDS",
        help="leave a call to gensim if it passes fewer words, over all its epochs (default: %(default)s)",
    )
    parser.add_argument("-m", dest="module", nargs=argparse.REMAINDER, help="run a module, as python -m does")
    parser.add_argument("script", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    given = parser.parse_args()
    command = (given.module or []) + given.script
    if not command:
        parser.error("name a script, or a module after -m")
    if not given.module and not os.path.exists(command[0]):
        parser.error(f"there is no script {command[0]}")
    try:
        install(
            strict=given.strict,
            device=given.device,
            threads=given.threads,
            reproducible=given.reproducible,
            smallest_corpus=given.smallest_corpus,
            fasttext=not given.no_fasttext,
        )
    except FirthError as error:
        parser.error(str(error))

    sys.argv[:] = command
    if given.report:
        # The script's threads and exit handlers may still train.
        atexit.register(lambda: print(report(), file=sys.stderr))
    if given.module:
        run_module(command[0])
    else:
        run_script(command[0])


if __name__ == "__main__":
    main()
