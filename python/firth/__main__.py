"""`python -m firth` is the command, for where its script is not on the path."""

import sys

from firth_command import main

if __name__ == "__main__":
    sys.exit(main())
