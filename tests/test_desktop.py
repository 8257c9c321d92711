import os
import shutil
import subprocess
import sys

import httpx2
import pytest
from serving import Server, until


def test_closing_the_window_stops_the_server(home, slide):
    pytest.importorskip("webview")
    if not (os.environ.get("DISPLAY") and shutil.which("wmctrl")):
        pytest.skip("needs a display with a window manager, and wmctrl")

    def own_windows():
        listed = subprocess.check_output(["wmctrl", "-lp"], text=True).splitlines()
        return [row.split()[0] for row in listed if int(row.split()[2]) == server.process.pid]

    with Server(home, slide, "--desktop") as server:
        # Only the window's own page can have opened the slide.
        until(lambda: server.call("GET", "/library")["slides"][0]["status"] == "Ready")
        subprocess.check_call(["wmctrl", "-ic", until(own_windows)[0]])
        assert server.process.wait(30) == 0
        with pytest.raises(httpx2.ConnectError):
            server.client.get("/")


def test_without_the_extra_it_says_how_to_get_it(refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "webview", None)
    assert "slicechat[desktop]" in refusal("serve", "--desktop")
