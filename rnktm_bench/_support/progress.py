"""Progress and time left, on standard error."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import timedelta
from time import monotonic

from rich.console import Console
from rich.progress import Progress

_SECONDS_BETWEEN_LINES = 20


class Meter:
    """A bar on a terminal, and an occasional line in a log."""

    def __init__(self, description: str, total: int | None = None) -> None:
        self.description, self.total, self.done = description, total, 0
        self._started = self._reported = monotonic()
        self._bar = Progress(
            *Progress.get_default_columns(),
            console=Console(stderr=True),
            transient=True,
            speed_estimate_period=600,
        )
        self._task = self._bar.add_task(description, total=total)

    def update(self, amount: int = 1) -> None:
        """Count so much more of the total as done."""
        self.done += amount
        if self._bar.console.is_terminal:
            self._bar.update(self._task, completed=self.done, total=self.total)
            self._bar.start()
        elif amount and (now := monotonic()) - self._reported >= _SECONDS_BETWEEN_LINES:
            self._reported = now
            line = f"{self.description}: {self.done}"
            if self.total and self.total >= self.done:
                left = (now - self._started) * (self.total - self.done) / self.done
                line += f" of {self.total}, about {timedelta(seconds=round(left))} left"
            self._bar.console.print(line, markup=False, highlight=False)

    def close(self) -> None:
        """Take the bar off the terminal."""
        if self._bar.console.is_terminal:
            self._bar.stop()


def with_progress[T](items: Iterable[T], description: str, total: int | None) -> Iterator[T]:
    """The items, each counted on a `Meter` once the caller has dealt with it."""
    with closing(Meter(description, total)) as meter:
        meter.update(0)
        for item in items:
            yield item
            meter.update()
