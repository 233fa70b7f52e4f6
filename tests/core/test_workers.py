import os
import threading

import pytest

from bootfold.core.workers import Workers


def test_threads_keep_the_order_and_run_side_by_side():
    both_started = threading.Barrier(2, timeout=30)

    def work(task):
        both_started.wait()
        return task * 2

    assert list(Workers(2).map(work, range(6), "tasks")) == [0, 2, 4, 6, 8, 10]


@pytest.mark.slow
def test_processes_keep_the_order():
    results = list(Workers(2).map(lambda task: (task, os.getpid()), range(6), "tasks", using="processes"))
    assert [task for task, _ in results] == list(range(6))
    assert os.getpid() not in {pid for _, pid in results}
