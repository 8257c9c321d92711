"""Run a command's jobs, and show how they end. One bad slide is one line; the others finish."""

import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, redirect_stdout
from functools import partial
from typing import TextIO

from slicechat.batch.cluster import RayWorkers
from slicechat.batch.jobs import Job, Outcome, Work, settings_of
from slicechat.batch.summary import Summary
from slicechat.batch.workers import Hand, LocalWorker, Workers, finish
from slicechat.cli import BAD_INPUT
from slicechat.cli.output import BatchBar, FirstLooks, ProgressBars, notice, show
from slicechat.packs.store import find_pack


def run_jobs(kind: type[Work], jobs: list[Job], args: Namespace, *, is_batch: bool) -> int:
    """A lone job runs in this process, which starts sooner."""
    settings_of(args), find_pack(args.model)  # a wrong option fails once, and at once
    if not (is_batch or args.summary or args.ray):
        work = kind(args)
        work.on_look = FirstLooks() if len(jobs[0].slides) == 1 else None
        with ProgressBars() as progress:
            outcome = work.attempt(jobs[0], progress)
        _show(outcome, args, sys.stdout)
        return BAD_INPUT if outcome.errors else 0
    counts: Counter[str] = Counter()
    results = sys.stdout  # Ray would print its warnings among them
    with redirect_stdout(sys.stderr), ExitStack() as stack:
        if summary := args.summary and Summary(args.summary, jobs):
            stack.callback(summary.save)
        bar = stack.enter_context(closing(BatchBar(sum(len(job.slides) for job in jobs))))
        for index, outcome in enumerate(_outcomes(Hand(kind, args), jobs, stack)):
            if summary:
                summary.add(index, outcome)
            _show(outcome, args, results)
            good = len(outcome.rows) - len(outcome.errors)
            counts.update(done=good, failed=len(outcome.errors), earlier=good * outcome.resumed)
            bar(counts["done"], counts["failed"])
    earlier = f" ({counts['earlier']:,} in an earlier run)" if counts["earlier"] else ""
    notice(f"Slides: {counts['done']:,} done{earlier}, {counts['failed']:,} failed.")
    return BAD_INPUT if counts["failed"] else 0


def _outcomes(hand: Hand, jobs: list[Job], stack: ExitStack) -> Iterator[Outcome]:
    """In the jobs' order, however many workers there are."""
    workers: Workers
    if hand.args.ray:
        workers = RayWorkers(hand, {job.output.parent for job in jobs if job.output}, notice)
    else:
        workers = LocalWorker(hand, ProgressBars)
    threads = stack.enter_context(ThreadPoolExecutor(workers.count))
    stack.callback(workers.close)
    stack.callback(threads.shutdown, wait=False, cancel_futures=True)
    return threads.map(partial(finish, workers), jobs)


def _show(outcome: Outcome, args: Namespace, file: TextIO) -> None:
    for text in outcome.notices:
        notice(text)
    for error in dict.fromkeys(outcome.errors):
        notice(f"slicechat: {error}")
    if outcome.record if args.json else outcome.text:
        show(args.json, outcome.record, outcome.text, file)
