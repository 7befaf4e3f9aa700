"""What a process and its children use, on Linux."""

import re
import time
from pathlib import Path


def family(pid: int) -> list[int]:
    children = [
        int(child) for task in Path(f"/proc/{pid}/task").iterdir() for child in (task / "children").read_text().split()
    ]
    return [pid, *(member for child in children for member in family(child))]


def cpu_microseconds(pid: int) -> float:
    # The id that clock_getcpuclockid(3) gives: it counts every thread to the nanosecond.
    return sum(time.clock_gettime_ns((~member << 3) | 2) for member in family(pid)) / 1000


def memory_bytes(pid: int, field: str = "VmRSS") -> int:
    """Resident now, or with `VmHWM` at its peak."""
    statuses = "".join(Path(f"/proc/{member}/status").read_text() for member in family(pid))
    return sum(map(int, re.findall(rf"{field}:\s+(\d+) kB", statuses))) * 1024
