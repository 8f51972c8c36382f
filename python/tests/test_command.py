import json
import shutil
import subprocess
import sys
import sysconfig

import firth
import pytest


def test_the_wheel_brings_the_command():
    command = shutil.which("firth", path=sysconfig.get_path("scripts"))
    assert command
    subprocess.run([command, "train", "corpus.txt", "-o", "words.firth", "--dim", "16"], check=True)
    printed = json.loads(subprocess.check_output([command, "vector", "words.firth", "tokyo", "--json"]))
    assert firth.load("words.firth")["tokyo"].tolist() == pytest.approx(printed)


def test_the_package_runs_as_the_command():
    ended = subprocess.run([sys.executable, "-m", "firth", "info", "absent.firth"], capture_output=True, text=True)
    assert ended.returncode == 1 and ended.stderr.startswith("error:") and "absent.firth" in ended.stderr
