"""Builds the wheel with maturin, and adds the `firth` command, which maturin cannot put beside an extension."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import maturin
from maturin import (
    build_editable,
    build_sdist,
    get_requires_for_build_editable,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
    prepare_metadata_for_build_editable,
    prepare_metadata_for_build_wheel,
)

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_editable",
    "prepare_metadata_for_build_wheel",
]


def build_command() -> Path:
    # With both packages named, their dependencies get the same features as in maturin's build, and compile once.
    line = [os.environ.get("CARGO", "cargo"), "build", "--release", "--locked", "--workspace", "--bin", "firth"]
    said = subprocess.check_output([*line, "--message-format", "json-render-diagnostics"], encoding="utf-8")
    built = [message for message in map(json.loads, said.splitlines()) if message.get("executable")]
    [command] = [one for one in built if one["target"]["kind"] == ["bin"] and not one["profile"]["test"]]
    return Path(command["executable"])


def build_wheel(
    wheel_directory: str, config_settings: dict[str, Any] | None = None, metadata_directory: str | None = None
) -> str:
    with TemporaryDirectory() as folder:
        name: str = maturin.build_wheel(folder, config_settings, metadata_directory)
        subprocess.check_call([sys.executable, "-m", "wheel", "unpack", Path(folder, name), "--dest", folder])
        [content] = [path for path in Path(folder).iterdir() if path.is_dir()]
        scripts = content / f"{content.name}.data" / "scripts"
        scripts.mkdir(parents=True)
        shutil.copy(build_command(), scripts)
        subprocess.check_call([sys.executable, "-m", "wheel", "pack", content, "--dest-dir", wheel_directory])
    return name
