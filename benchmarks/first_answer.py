"""From the command to the first answer, with nothing cached: first_answer.py SLIDE…"""

import sys
import tempfile
import time
from pathlib import Path

import httpx2
from measuring import report, served, slicechat

FIRST = "How much tissue is there?"
FOLLOW_UPS = ("How big are the fragments?", "Where is it most cellular?", "What was pruned?")


def first_sentence(client: httpx2.Client, route: str, question: str) -> float:
    """When the answer's first sentence could be read. Returns once the answer is complete."""
    client.post(f"{route}/answer", json={"question": question}).raise_for_status()
    arrived = None
    while True:
        state = client.get(route).json()
        if arrived is None and state["messages"][-1]["answer"]:
            arrived = time.perf_counter()
        if arrived and not state["answering"]["running"]:
            return arrived
        time.sleep(0.15)  # as often as the page asks


def main(slide: Path) -> None:
    with tempfile.TemporaryDirectory() as home:
        ((seconds, _),), peak_gb = slicechat(Path(home), "ask", slide, FIRST)
    report("ask", slide=slide.name, first_answer_s=seconds, peak_gb=peak_gb)

    with tempfile.TemporaryDirectory() as home, served(Path(home), slide) as (running, _, client):
        route = f"/slides/{client.get('/library').json()['slides'][0]['id']}"
        seconds, waits = first_sentence(client, route, FIRST) - running.began, []
        for question in FOLLOW_UPS:
            began = time.perf_counter()
            waits.append(first_sentence(client, route, question) - began)
        report(
            "serve",
            slide=slide.name,
            first_answer_s=seconds,
            slowest_follow_up_s=max(waits),
            peak_gb=running.peak_gb,
        )


if __name__ == "__main__":
    for name in sys.argv[1:]:
        main(Path(name))
