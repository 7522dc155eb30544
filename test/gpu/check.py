"""Everything that needs a GPU, in one run. `make gpu-check` starts it; see doc/development.md.

DEVICE=cpu rehearses it without a GPU, and SCALE shrinks the generated logs.
"""

import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from dataset import data_file, load_dataset
from events import write_events
from gpu.large_training import PSQL, compare_accurate, measure_training, start_loading
from results import Row, Section, amount, markdown, run_sections
from shop import Shop
from speed.steps import compare_step
from trainer import StepRun, program, train

DEVICE = os.environ.get("DEVICE") or "cuda"
ON_GPU = DEVICE == "cuda"
THREADS = int(os.environ.get("THREADS") or len(os.sched_getaffinity(0)))
LARGE = Shop(2_000_000, 1_000_000, 100_000_000).scaled(float(os.environ.get("SCALE") or 1))
MEDIUM = LARGE.scaled(0.1)
ACCURACY_GAP = 0.01

if ON_GPU:
    os.environ["DPT_REQUIRE_CUDA"] = "1"


def run(*command: object, seconds: int = 120) -> str:
    """Returns the output; on a failure, prints its end. `timeout` stops the children too."""
    words = ["timeout", "--kill-after=5", *map(str, (seconds, *command))]
    done = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode != 0:
        lines = [line for line in done.stdout.splitlines() if not line.startswith("ok ")]
        print(*lines[-25:], sep="\n")
        raise RuntimeError(f"status {done.returncode} from {shlex.join(words[3:])}")
    return done.stdout


def gpu_property(name: str) -> str:
    return run("nvidia-smi", f"--query-gpu={name}", "--format=csv,noheader").splitlines()[0]


def tap_row(work: str, output: str) -> Row:
    passed = [
        line for line in output.splitlines() if line.startswith("ok ") and "# SKIP" not in line
    ]
    return Row(work, f"{len(passed)} passed", met=bool(passed))


def contract() -> Iterator[Row]:
    yield tap_row("Contract suite", run(program("device_test")))


def reference() -> Iterator[Row]:
    output = run(sys.executable, "-m", "reference.compare", DEVICE)
    yield tap_row("Values and gradients against PyTorch", output)


def sanitizer() -> Iterator[Row]:
    """`dump` runs each stage and preset once, which is short enough for the slow tools."""
    if not ON_GPU:
        yield Row("compute-sanitizer", "skipped: it needs a GPU")
        return
    with tempfile.TemporaryDirectory() as folder:
        dump = (program("dump"), folder, DEVICE)
        # The contract suite runs out of memory on purpose.
        suite = ("--report-api-errors=no", program("device_test"))
        for tool, command in {"memcheck": suite, "racecheck": dump, "synccheck": dump}.items():
            output = run(
                "compute-sanitizer", f"--tool={tool}", "--error-exitcode=9", *command, seconds=90
            )
            yield Row(f"compute-sanitizer, {tool}", output.splitlines()[-1].strip("= "), met=True)


def train_on(directory: Path, device: str) -> dict[str, StepRun]:
    runs = train(directory, {"device": device, "threads": THREADS})
    if {run.device for run in runs.values() if run.device} != {device}:
        raise RuntimeError(f"some stage did not run on {device}")
    return runs


def stage_times(runs: dict[str, StepRun]) -> str:
    return ", ".join(f"{step} {amount(run.seconds, 's')}" for step, run in runs.items())


def agreement(work: str, ours: float, on_cpu: float) -> Row:
    gap = abs(ours - on_cpu)
    goal = f"≤ {ACCURACY_GAP}"
    return Row(
        work,
        f"{ours:.4f}",
        f"CPU: {on_cpu:.4f}",
        f"{gap:.4f}",
        goal,
        ours > 0 and gap <= ACCURACY_GAP,
    )


def accuracy() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        write_events(load_dataset("ijcai").train, Path(folder))
        both = [train_on(Path(folder), device) for device in (DEVICE, "cpu")]
    yield Row("Training on ijcai", stage_times(both[0]), f"CPU: {stage_times(both[1])}")
    rates = [runs["ranker"].metrics["dpt"].hit_rate for runs in both]
    yield agreement("Validation HR@10, ijcai", *rates)


def step() -> Iterator[Row]:
    yield compare_step("ijcai", "default", DEVICE, THREADS, goal=5)[0]
    # No goal: its time is that of the sparse products, which both sides run at the cache's speed.
    paper = compare_step("ijcai", "paper", DEVICE, THREADS, goal=1)[0]
    yield paper._replace(goal="", met=None)


def large() -> Iterator[Row]:
    yield from measure_training(LARGE, DEVICE, THREADS)


def accurate() -> Iterator[Row]:
    yield from compare_accurate(MEDIUM, DEVICE, THREADS)


def sql() -> Iterator[Row]:
    folder = data_file("ijcai/train.csv.gz").parent
    variables = [f"--set=device={DEVICE}", f"--set=threads={THREADS}"]
    os.environ["IJCAI"] = str(folder)
    output = run(*PSQL, *variables, "--file=test/gpu/three_lines.sql", seconds=180)
    device, recommended, ours, on_cpu = output.splitlines()[-1].split("|")
    outcome = f"trained on {device}, {recommended} recommendations"
    yield Row("The three SQL lines, ijcai", outcome, met=(device, recommended) == (DEVICE, "10"))
    yield agreement("Test HR@10 among 99 negatives, ijcai", float(ours), float(on_cpu))


def run_chosen(sections: tuple[Section, ...], names: list[str]) -> tuple[list[Row], bool]:
    chosen = {section.__name__: section for section in sections if section.__name__ in names}
    return run_sections(chosen, [])


def main() -> bool:
    untimed, timed = (contract, reference, sanitizer), (accuracy, step, sql, accurate, large)
    all_names = [section.__name__ for section in untimed + timed]
    names = sys.argv[1:] or all_names
    if not set(names) <= set(all_names):
        raise SystemExit(f"SECTIONS must be among: {', '.join(all_names)}")
    card = gpu_property("name,memory.total,driver_version") if ON_GPU else "the CPU"
    run(*PSQL, "--command=CREATE EXTENSION dpt")
    # Loading the generated logs overlaps only the sections that measure no time.
    tables = {"accurate": ("medium", MEDIUM), "large": ("large", LARGE)}
    loaders = [start_loading(*table) for section, table in tables.items() if section in names]
    rows, untimed_passed = run_chosen(untimed, names)
    if any(loader.wait() != 0 for loader in loaders):
        raise SystemExit("could not load a generated log")
    timed_rows, timed_passed = run_chosen(timed, names)
    rows += timed_rows
    print(f"\nOn {card}, with {THREADS} threads:\n\n{markdown(rows)}")
    return untimed_passed and timed_passed and all(row.met is not False for row in rows)


if __name__ == "__main__":
    sys.exit(not main())
