"""`slicechat serve` in a process of its own, as a user starts it."""

import os
import subprocess
import sys
import time

import httpx2


class Server:
    def __init__(self, home, *arguments, environment=()):
        self.home = home
        self.process = subprocess.Popen(
            [sys.executable, "-m", "slicechat", "serve", "--no-browser", *map(str, arguments)],
            env=os.environ | {"SLICECHAT_HOME": str(home)} | dict(environment),
            stdout=subprocess.PIPE,
            text=True,
        )
        self.address = self.process.stdout.readline().strip()
        assert self.address, "the server did not start"
        self.origin, _, self.token = self.address.partition("/?token=")
        headers = {"Authorization": f"Bearer {self.token}"}
        self.client = httpx2.Client(
            base_url=self.origin, headers=headers, timeout=120, trust_env=False
        )

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.client.close()
        self.process.terminate()
        self.process.wait(30)
        self.process.stdout.close()

    def call(self, method, path, json=None, **parameters):
        response = self.client.request(method, f"/api{path}", json=json, params=parameters)
        assert response.status_code == 200, response.text
        return response.json()

    def route(self, name):
        """The route of the slide that is listed under this name."""
        slides = self.call("GET", "/library")["slides"]
        return next(f"/slides/{slide['id']}" for slide in slides if slide["name"] == name)

    def settled(self, route, **parameters):
        """The slide's state once nothing is running."""

        def state():
            found = self.call("GET", route, **parameters)
            tasks = (found.get(name, {}) for name in ("status", "answering", "drafting"))
            return not any(task.get("running") for task in tasks) and found

        return until(state)

    def ask(self, route, question, scope="slide", **parameters):
        self.call("POST", f"{route}/answer", {"question": question, "scope": scope}, **parameters)
        return self.settled(route, **parameters)["messages"][-1]


def until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result
