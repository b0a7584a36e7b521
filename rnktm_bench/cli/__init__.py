"""The `rnktm-bench` command. Modules import their work only when run, so that help is quick."""

import atexit
import gc
import io
import logging
import sys
from pkgutil import resolve_name
from typing import Annotated

import typer

from rnktm_bench import __version__
from rnktm_bench._support.paths import explaining_cache_errors
from rnktm_bench.cli import datasets, leaderboard, listing
from rnktm_bench.errors import InputError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
# Each is the function of that name in the module of that name.
for _name in (
    *("demo", "fit", "predict", "generate", "train", "extract", "evaluate", "check", "task"),
    *("score", "table", "figures", "study", "render", "preview", "export"),
):
    app.command()(resolve_name(f"{__name__}.{_name}:{_name}"))
app.command("list")(listing.list_names)
_datasets = typer.Typer(no_args_is_help=True, help="Download datasets and check copies of them.")
_datasets.command()(datasets.download)
_datasets.command()(datasets.verify)
app.add_typer(_datasets, name="datasets")
_leaderboard = typer.Typer(no_args_is_help=True, help="Publish results.")
_leaderboard.command()(leaderboard.build)
app.add_typer(_leaderboard, name="leaderboard")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Cross-view action recognition: train on one camera, recognise from another."""


class _Printer(logging.Handler):
    """Looks the streams up for each message, so that it prints above a progress bar."""

    def __init__(self) -> None:
        super().__init__()
        self._warnings: set[str] = set()  # each is said once, though a folder be scanned twice

    def emit(self, record: logging.LogRecord) -> None:
        line = record.getMessage()
        if record.levelno < logging.WARNING:
            print(line, flush=True)
        elif line not in self._warnings:
            self._warnings.add(line)
            print(line, file=sys.stderr, flush=True)


def _skip_the_last_search() -> None:
    if "triton" not in sys.modules:  # which would print a report of leaks
        gc.freeze()


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Bad input gives one line and the exit status 1."""
    gc.set_threshold(100_000)  # or importing torch waits for many searches for garbage
    atexit.register(_skip_the_last_search)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # file names need not be valid text
    log, printer = logging.getLogger("rnktm_bench"), _Printer()
    log.addHandler(printer)
    log.setLevel(logging.INFO)
    try:
        with explaining_cache_errors():
            app(arguments, prog_name="rnktm-bench")
    except (InputError, OSError) as error:
        cause = str(error)
        if isinstance(error, OSError) and error.filename:
            cause = f"{error.filename}: {error.strerror}"
        print(f"error: {' '.join(cause.splitlines())}", file=sys.stderr)
        sys.exit(1)
    finally:
        log.removeHandler(printer)
