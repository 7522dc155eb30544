"""The time of training steps, from step_time.c, beside the PyTorch version on the same device."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from dataset import load_dataset
from events import write_events
from results import Row, amount, speedup
from trainer import AS_IN_THE_SERVER, Options, program, run_step, settings

Timings = dict[str, float]


def output_of(*command: object) -> str:
    return subprocess.run(
        list(map(str, command)), stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def time_steps(directory: Path, device: str, options: Options) -> Timings:
    """The directory holds the trainer's `history`."""
    output = output_of(
        *AS_IN_THE_SERVER, program("step_time"), directory, device, *settings(options)
    )
    return {name: float(value) for name, value in map(str.split, output.splitlines())}


def product_rows(timings: Timings, label: str, share: float) -> Iterator[Row]:
    """Rows that come from a cache count as read, so a product can pass the bandwidth."""
    bandwidth = timings["copy_bytes_per_second"]
    for direction in ("forward", "backward"):
        rate = timings[f"{direction}_product_bytes_per_second"]
        work = f"Sparse product, {direction}, {label}"
        peer = f"memory copy: {amount(bandwidth, 'GB/s')}"
        ratio = rate / bandwidth
        yield Row(
            work, amount(rate, "GB/s"), peer, f"{ratio:.0%}", f"≥ {share:.0%}", ratio >= share
        )


def epoch_rows(timings: Timings, label: str) -> Iterator[Row]:
    for stage in (2, 3):
        ours, first = timings[f"stage{stage}_epoch_seconds"], timings["stage1_epoch_seconds"]
        yield speedup(f"An epoch of stage {stage}, {label}", ours, "stage 1", first, 20)


def compare_step(
    name: str, preset: str, device: str, threads: int, goal: float
) -> tuple[Row, Timings]:
    options = {"preset": preset, "threads": threads}
    with tempfile.TemporaryDirectory() as folder:
        directory = Path(folder)
        write_events(load_dataset(name).train, directory)
        run_step("graphs", directory, options)
        timings = time_steps(directory, device, options)
        ours = timings["stage1_step_seconds"]
        sizes = [int(timings[size]) for size in ("positives", "negatives", "decoder_samples")]
        # In a process of its own, so that its threads and its GPU memory end with it.
        baseline = [sys.executable, "-m", "reference.training", directory, device, preset]
        theirs = float(output_of(*baseline, threads, *sizes))
    work = f"A stage-1 step, `{preset}`, {name}"
    return speedup(work, ours, "PyTorch with CSR", theirs, goal, "ms"), timings
