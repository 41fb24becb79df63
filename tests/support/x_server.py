"""An Xvfb server for tests that launch the program as a separate process."""

import subprocess
from contextlib import contextmanager

from tests.support.waiting import wait_until


@contextmanager
def run_x_server(monkeypatch):
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1400x900x24", "-nolisten", "tcp"]
    # Without -noreset, the server resets whenever xdotool, its only client, disconnects.
    with subprocess.Popen([*command, "-noreset"], stdout=subprocess.PIPE, text=True) as server:
        monkeypatch.setenv("DISPLAY", f":{server.stdout.readline().strip()}")
        monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
        try:
            yield
        finally:
            server.terminate()


def wait_for_window(title):
    """Wait for a visible window whose title matches `title`, and return its id."""
    search_command = ["xdotool", "search", "--onlyvisible", "--name", "--", title]
    return wait_until(
        lambda: subprocess.run(search_command, capture_output=True, text=True).stdout.split()
    )[0]
