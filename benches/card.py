#!/usr/bin/env python3
"""Check and time firth on this machine's GPU and CPU, and write the results as JSON and as a table.

It needs only Python and the firth program. Each job has a time limit, and all end within --seconds. The exit status is
0 only if every job ended and passed its check.
"""

import argparse
import filecmp
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from trainers import REFERENCE

MODELS = {
    "skipgram": "",
    "cbow": "--model cbow",
    "subwords": "--subwords 3-6",
    "hierarchical softmax": "--objective hs",
    "pv-dbow": "--model pv-dbow",
    "pv-dm": "--model pv-dm",
    "sent2vec": "--model sent2vec",
    "glove": "--model glove",
}
DIMS = [128, 300]
# A shorter run would mostly time its own start.
SHORTEST_TRAINING = 1.0
SHORTEST_HEADLINE = 5.0
BATCH_SIZES = [32_768, 65_536, 131_072, 262_144]
# Where Kubernetes hosts mount NVIDIA's driver. The Vulkan loader does not look there by itself.
MOUNTED_DRIVER = Path("/usr/local/nvidia")


class CheckFailed(Exception):
    pass


@dataclass
class Result:
    job: str
    words_per_second: float | None = None
    remark: str = ""
    failed: bool = False
    # All that firth reported.
    details: Any = None


@dataclass
class Job:
    name: str
    seconds: float
    # From the time by which it must end, to its speed, a remark and the details.
    run: Callable[[float], tuple[float, str, Any]]


class Bench:
    def __init__(self, arguments: argparse.Namespace, folder: Path) -> None:
        self.arguments = arguments
        self.folder = folder

    def firth(self, deadline: float, *words: object) -> Any:
        command = [self.arguments.firth, *map(str, words), "--json"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=deadline - time.monotonic(), check=True)
        return json.loads(done.stdout)

    def train(self, deadline: float, corpora: list[Path], flags: str, output: Path = Path(os.devnull)) -> Any:
        return self.firth(deadline, "train", *corpora, "-o", output, "--device", self.arguments.device, *flags.split())

    def bench(self, deadline: float, flags: str) -> Any:
        """`firth bench` fails unless both of the GPU's paths agree with the CPU."""
        return self.firth(deadline, "bench", "--device", self.arguments.device, "--stage-time", 700, *flags.split())

    def stages(self, dim: int, deadline: float) -> tuple[float, str, Any]:
        timings = self.bench(deadline, f"--dim {dim}")
        fused, general = timings["gpu"], timings["gpu_general"]
        remark = f"differs from the CPU by {fused['difference']:.1e}"
        if general:
            outcome = "the same bytes" if timings["paths_give_same_bytes"] else "other roundings"
            remark += f"; the general path gives {outcome} at {general['words_per_second'] / 1e6:.1f}M"
        return fused["words_per_second"], remark, timings

    def repeat(self, deadline: float) -> tuple[float, str, Any]:
        """The threads that build the batches must not matter either."""
        saved: list[Path] = []
        for flags in ["", "--threads 1"]:
            model = self.folder / "repeated.firth"
            report = self.train(deadline, [self.arguments.corpus], f"--epochs 1 {flags}", model)
            saved.append(self.folder / f"{len(saved)}.bin")
            self.firth(deadline, "export", model, "-o", saved[-1], "--format", "word2vec-binary")
        if not filecmp.cmp(saved[0], saved[1], shallow=False):
            raise CheckFailed("two runs gave different vectors")
        return report["words_per_second"], "the same bytes; the speed is with one host thread", report

    def constants(self, deadline: float) -> tuple[float, str, Any]:
        timings = self.bench(deadline, "--dim 128 --tune")
        remark = "; ".join(f"{name} {speed / 1e6:.1f}M" for name, speed in timings["tuning"])
        return max(speed for _, speed in timings["tuning"]), remark, timings

    def reference(self, deadline: float) -> tuple[float, str, Any]:
        model = self.folder / "reference.firth"
        report = self.train(deadline, [self.arguments.corpus], REFERENCE, model)
        scores = self.firth(deadline, "eval", model, *self.arguments.eval) if self.arguments.eval else []
        kinds = sorted({score["kind"] for score in scores}, reverse=True)
        means = [f"{kind} {statistics.mean(s['score'] for s in scores if s['kind'] == kind):.3f}" for kind in kinds]
        return report["words_per_second"], ", ".join(means), report | {"scores": scores}

    def model(self, flags: str, shortest: float, deadline: float) -> tuple[float, str, Any]:
        """Every run on a GPU starts with a step that must agree with the CPU's."""
        epochs = 1
        report = self.train(deadline, [self.arguments.corpus], f"{flags} --epochs {epochs}")
        while report["train_seconds"] < shortest:
            epochs = math.ceil(epochs * 1.5 * shortest / max(report["train_seconds"], 0.01))
            report = self.train(deadline, [self.arguments.corpus], f"{flags} --epochs {epochs}")
        return report["words_per_second"], f"epochs: {epochs}", report

    def large(self, deadline: float) -> tuple[float, str, Any]:
        rare = self.folder / "rare.txt"
        with rare.open("w") as file:
            for start in range(0, self.arguments.large_words, 100):
                print(*(f"#{number:x}" for number in range(start, start + 100)), file=file)
        report = self.train(deadline, [self.arguments.corpus, rare], "--dim 300 --min-count 1")
        return report["words_per_second"], f"{report['vocabulary']:,} words", report

    def cpu(self, threads: int, deadline: float) -> tuple[float, str, Any]:
        flags = ["--device", "cpu", "--threads", threads, "--dim", 128, "--stage-time", 700]
        timings = self.firth(deadline, "bench", *flags)
        remark = f"reproducibly {timings['reproducible_words_per_second'] / 1e6:.1f}M"
        return timings["in_place_words_per_second"], remark, timings

    def jobs(self) -> Iterator[Job]:
        """Those that matter most come first, in case time runs out."""
        for dim in DIMS:
            yield Job(f"agreement and stages, dim {dim}", 40, partial(self.stages, dim))
        yield Job("the reference run", 30, self.reference)
        yield Job("a run repeated", 30, self.repeat)
        for dim in DIMS:
            flags = f"--dim {dim} --learning-rate 0.025"
            yield Job(f"a long run, dim {dim}", 40, partial(self.model, flags, SHORTEST_HEADLINE))
        yield Job("other constants, dim 128", 40, self.constants)
        for size in BATCH_SIZES:
            flags = f"--dim 128 --batch-size {size}"
            yield Job(f"batches of {size:,}, dim 128", 20, partial(self.model, flags, SHORTEST_TRAINING))
        cores = os.cpu_count() or 1
        for threads in [2**power for power in range((cores - 1).bit_length())] + [cores]:
            yield Job(f"CPU in place, threads: {threads}", 15, partial(self.cpu, threads))
        yield Job(f"{self.arguments.large_words:,} more words, dim 300", 70, self.large)
        for dim in DIMS:
            for name, flags in MODELS.items():
                yield Job(f"{name}, dim {dim}", 20, partial(self.model, f"{flags} --dim {dim}", SHORTEST_TRAINING))


def attempt(job: Job, end: float) -> Result:
    seconds = min(job.seconds, end - time.monotonic())
    if seconds < 1:
        return Result(job.name, remark="no time was left", failed=True)
    try:
        speed, remark, details = job.run(time.monotonic() + seconds)
    except subprocess.TimeoutExpired:
        return Result(job.name, remark=f"did not end in {seconds:.0f} s", failed=True)
    except CheckFailed as error:
        return Result(job.name, remark=str(error), failed=True)
    except subprocess.CalledProcessError as error:
        errors = [line for line in error.stderr.splitlines() if line.startswith("error")]
        return Result(job.name, remark=errors[-1] if errors else f"exit status {error.returncode}", failed=True)
    return Result(job.name, speed, remark, details=details)


def timeline(timings: dict[str, Any]) -> list[str]:
    """Where one step's time goes, from a report of `firth bench`."""
    gpu, words = timings["gpu"], timings["words_per_step"]
    parts = [
        ("building, on one host thread", words / timings["build_words_per_second_per_core"]),
        (f"building, shared by {timings['threads']} threads", words / timings["build_words_per_second"]),
        *gpu["stages"],
        ("the whole step, without timestamps", words / gpu["words_per_second"]),
    ]
    lines = ["", f"| a step at dim {timings['dim']} | µs |", "| --- | --- |"]
    lines += [f"| {name} | {seconds * 1e6:.1f} |" for name, seconds in parts]
    if gpu["idle_share"] is not None:
        lines.append(f"| the device is idle | {gpu['idle_share']:.0%} of the time |")
    return lines


def table(devices: list[dict[str, Any]], results: list[Result]) -> str:
    lines = [
        f"- adapter {device['index']}: {device['name']} ({device['kind']}, {device['driver']})" for device in devices
    ]
    lines += ["", "| job | million corpus words/s | remark |", "| --- | --- | --- |"]
    for result in results:
        speed = "" if result.words_per_second is None else f"{result.words_per_second / 1e6:.4g}"
        lines.append(f"| {result.job} | {speed} | {result.remark} |")
    for result in results:
        if result.job.startswith("agreement") and not result.failed:
            lines += timeline(result.details)
    return "\n".join(lines) + "\n"


def show_mounted_driver(root: Path) -> None:
    icd = root / "share/vulkan/icd.d/nvidia_icd.json"
    if not icd.exists() or "VK_ICD_FILENAMES" in os.environ or "VK_DRIVER_FILES" in os.environ:
        return
    print(f"using the driver of {icd}; VK_ICD_FILENAMES names another", file=sys.stderr)
    os.environ["VK_ICD_FILENAMES"] = str(icd)
    folders = [str(root / "lib64"), os.environ.get("LD_LIBRARY_PATH")]
    os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, folders))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("corpus", type=Path, help="text with a sentence or a paragraph on each line")
    add("--eval", type=Path, nargs="*", default=[], metavar="FILE", help="sets that score the reference run")
    add("--out", type=Path, default=Path("card"), help="writes OUT.json and OUT.md")
    add("--firth", default=str(Path(__file__).parents[1] / "target/release/firth"))
    add("--device", default="gpu", help="an index or a name from firth devices")
    add("--seconds", type=float, default=540, help="for all jobs together")
    add("--large-words", type=int, default=10_000_000, metavar="N", help="words that the large model adds")
    arguments = parser.parse_args()
    for path in [arguments.corpus, *arguments.eval, arguments.out.parent]:
        if not path.exists():
            parser.error(f"{path} does not exist")
    if arguments.device in ("cpu", "auto"):
        parser.error("--device must name a GPU; the CPU is always timed too")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    show_mounted_driver(MOUNTED_DRIVER)
    end = time.monotonic() + arguments.seconds
    results: list[Result] = []
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments, Path(folder))
        try:
            devices = bench.firth(end, "devices")["adapters"]
        except FileNotFoundError:
            sys.exit(f"there is no {arguments.firth}; run cargo build --release, or give --firth")
        except subprocess.CalledProcessError as error:
            sys.exit(error.stderr)
        for job in bench.jobs():
            results.append(attempt(job, end))
            print(f"{job.name}: {results[-1].remark}", file=sys.stderr)
            # After each job, so that a crash of the driver or the machine loses only that one.
            everything = {"devices": devices, "results": [asdict(result) for result in results]}
            Path(f"{arguments.out}.json").write_text(json.dumps(everything, indent=1))
            Path(f"{arguments.out}.md").write_text(table(devices, results))
    print(table(devices, results), end="")
    sys.exit(any(result.failed for result in results))


if __name__ == "__main__":
    main()
