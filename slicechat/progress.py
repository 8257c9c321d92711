"""How long jobs tell their caller where they are."""

from collections.abc import Callable

# Called with a step's name, the units done and the units in all. It may raise to cancel the job.
Progress = Callable[[str, int, int], None]


def silent(step: str, done: int, total: int) -> None:
    """Report nothing."""
