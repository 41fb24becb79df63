"""Saves a case repeatedly in a child process that is killed at random, and prints the results.

It runs as its own process, so that forking is fast and copies no test runner thread. Windows cannot
fork, and starts a new interpreter for each kill.
"""

import json
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

from scoring.store.case_file import read_case
from scoring.store.saving import save_case


def save_next_number(path):
    original = read_case(path)
    number = int(original.details.number) + 1
    # Long remarks lengthen the interval in which a file could be partially written.
    case = original.with_details(number=str(number), remarks="x" * 200_000)
    save_case(path, case, original, "Invented Examiner")
    return number


def kill_forked_child(path, delay):
    """Kill a saving child after `delay` seconds, and return the number of its last confirmed
    save.
    """
    reader, writer = os.pipe()
    child = os.fork()
    if not child:
        try:
            os.write(writer, read_case(path).details.number.encode() + b" ")
            while True:
                os.write(writer, b"%d " % save_next_number(path))
        finally:
            os._exit(1)
    os.close(writer)
    with os.fdopen(reader, "rb", buffering=0) as pipe:
        output = pipe.read(1)
        # The elapsed time selects the point in the save at which the child is killed.
        time.sleep(delay)
        os.kill(child, signal.SIGKILL)
        assert os.WIFSIGNALED(os.waitpid(child, 0)[1]), "the child failed before it was killed"
        return int((output + pipe.readall()).split()[-1])


def kill_spawned_child(path, delay):
    """Run the equivalent of `kill_forked_child` with a new process and TerminateProcess."""
    command = [sys.executable, sys.argv[0], path]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as child:
        output = child.stdout.readline()
        # The elapsed time selects the point in the save at which the child is killed.
        time.sleep(delay)
        assert child.poll() is None, "the child failed before it was killed"
        child.kill()
        return int((output + child.stdout.read()).split()[-1])


def save_forever(path):
    while True:
        os.write(1, b"%d\n" % save_next_number(path))


def main(path, kill_count):
    rng = random.Random(3)
    save_next_number(path)
    start = time.perf_counter()
    for _ in range(5):
        save_next_number(path)
    max_delay = (time.perf_counter() - start) / 5 * 3
    results, temp_file_counts = [], []
    kill_child = kill_forked_child if hasattr(os, "fork") else kill_spawned_child
    for _ in range(kill_count):
        confirmed_number = kill_child(path, rng.uniform(0, max_delay))
        temp_file_counts.append(len(list(path.parent.glob(".*-draft"))))
        case = read_case(path)
        event_count = sum(event.description.startswith("Case number") for event in case.history)
        results.append(
            [confirmed_number, int(case.details.number), event_count, len(case.details.remarks)]
        )
    print(json.dumps([results, temp_file_counts]))


if __name__ == "__main__":
    if len(sys.argv) == 2:
        save_forever(Path(sys.argv[1]))
    main(Path(sys.argv[1]), int(sys.argv[2]))
