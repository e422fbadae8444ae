"""Processes and their threads, any of which may end between being found and being read or stopped."""

import os
import signal
from pathlib import Path


def freeze(process):
    """Sends SIGSTOP to a child and waits for it to take hold, before which some threads would still run."""
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)


def read_unless_ended(path):
    """The text of a file in /proc, or "" if its process or thread has gone."""
    try:
        return path.read_text(errors="replace")
    except (FileNotFoundError, ProcessLookupError):
        return ""


def _stat(folder):
    """The fields after the name: the state, the parent and so on. There are none once it has gone."""
    return read_unless_ended(folder / "stat").rpartition(") ")[2].split()


def children(pid):
    """Asks each process for its parent, since a thread's own list moves to another thread when it ends."""
    folders = (folder for folder in Path("/proc").iterdir() if folder.name.isdigit())
    return {int(folder.name) for folder in folders if _stat(folder)[1:2] == [str(pid)]}


def has_ended(pid):
    return _stat(Path(f"/proc/{pid}"))[:1] in ([], ["Z"], ["X"])


def is_asleep(thread):
    return _stat(thread)[:1] == ["S"]


def threads(pid, name=None):
    """The folders of a process's threads, or of those that have this name."""
    folders = Path(f"/proc/{pid}/task").iterdir()
    return {each for each in folders if name is None or read_unless_ended(each / "comm") == f"{name}\n"}


def helpers():
    """The threads that embedded sessions have started in this process."""
    return threads("self", "axdsp-helper")
