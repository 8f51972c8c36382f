"""What `import fasttext` finds while the accelerator has this folder on the path."""

import sys

from firth import fasttext

sys.modules.update({"fasttext": fasttext, "fasttext.FastText": fasttext.FastText, "fasttext.util": fasttext.util})
