import json
import shutil
import subprocess
import sysconfig

import firth
import pytest


def test_the_wheel_brings_the_command():
    command = shutil.which("firth", path=sysconfig.get_path("scripts"))
    assert command
    subprocess.run([command, "train", "corpus.txt", "-o", "words.firth", "--dim", "16"], check=True)
    printed = json.loads(subprocess.check_output([command, "vector", "words.firth", "tokyo", "--json"]))
    assert firth.load("words.firth")["tokyo"].tolist() == pytest.approx(printed)
