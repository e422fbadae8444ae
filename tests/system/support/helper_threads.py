"""Finds the threads that embedded sessions have started in this process."""

from pathlib import Path


def helpers():
    """The folders in /proc of this process's helper threads."""
    found = set()
    for task in Path("/proc/self/task").iterdir():
        try:
            if (task / "comm").read_text() == "axdsp-helper\n":
                found.add(task)
        except OSError:  # It has just ended.
            continue
    return found
