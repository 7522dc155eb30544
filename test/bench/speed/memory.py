"""The memory that a server needs for a piece of work, over all of its processes."""

import re
import threading
from collections.abc import Callable
from pathlib import Path

from server import get_postmaster_pid
from speed.database import reconnect

SECONDS_BETWEEN_SAMPLES = 0.05


def family_bytes(pid: int) -> int:
    """Resident memory outside the shared buffers, of a process and its descendants."""
    try:
        status = Path(f"/proc/{pid}/status").read_text()
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:  # it has just ended
        return 0
    own = 1024 * sum(map(int, re.findall(r"Rss(?:Anon|File):\s*(\d+)", status)))
    return own + sum(family_bytes(int(child)) for child in children)


def with_peak(work: Callable[[], float]) -> tuple[float, int]:
    """The work's result, and the most bytes that the server held above its level before."""
    reconnect()
    server = get_postmaster_pid()
    samples = [family_bytes(server)]
    finished = threading.Event()

    def watch() -> None:
        while not finished.wait(SECONDS_BETWEEN_SAMPLES):
            samples.append(family_bytes(server))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        result = work()
    finally:
        finished.set()
        watcher.join()
    return result, max(samples) - samples[0]
