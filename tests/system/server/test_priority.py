"""Workers give way to the threads that read requests, unless the operator has chosen a policy."""

import os

from support.processes import threads
from support.server import Server, wait_until


def niceness(server):
    """Of the workers, and of the other threads."""
    workers = threads(server.pid, "axdsp-worker")
    nice = {task: os.getpriority(os.PRIO_PROCESS, int(task.name)) for task in threads(server.pid)}
    return [nice[task] for task in workers], {nice[task] for task in nice.keys() - workers}


def test_workers_are_nicer_than_the_server_was_started(tmp_path):
    started = min(os.nice(0) + 2, 19)
    server = Server(tmp_path, "--workers", 2, preexec_fn=lambda: os.nice(2))
    try:
        wait_until(lambda: niceness(server)[0] == [min(started + 5, 19)] * 2, "the workers to step back")
        assert niceness(server)[1] == {started}
    finally:
        server.stop()


def test_a_chosen_policy_is_left_alone(tmp_path):
    def choose():
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))

    server = Server(tmp_path, "--workers", 2, preexec_fn=choose)
    try:
        wait_until(lambda: len(niceness(server)[0]) == 2, "the workers to start")
        assert niceness(server) == ([os.nice(0)] * 2, {os.nice(0)})
        assert os.sched_getscheduler(server.pid) == os.SCHED_BATCH
    finally:
        server.stop()
