"""The command line: arguments, progress and messages. Commands import the library only when they run."""

import atexit
import gc
import io
import sys

import typer

from phenocast._util.errors import InputError
from phenocast.cli import associations, atlas, demo, handover, models, simulate, studies, visits
from phenocast.cli.messages import show_log

app = typer.Typer(
    name="phenocast",
    help=(
        "Disease prediction from microbiome tables, clinical tables and patient records, validated "
        "without leaks."
    ),
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    demo.demo,
    studies.train,
    models.predict,
    studies.validate,
    handover.update,
    handover.export,
    associations.associate,
    models.inspect,
    visits.visits,
    models.recipes,
):
    app.command()(command)
app.add_typer(atlas.app, name="atlas")
app.add_typer(simulate.app, name="simulate")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"phenocast {version('phenocast')}")
        raise typer.Exit


@app.callback()
def _root(
    version: bool = typer.Option(
        False, "--version", callback=_print_version, help="Show the version and exit."
    ),
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    # Imports make many lasting objects. Sweeping them again and again, and at exit, costs most of a second.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows code page has no β
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with show_log():
            app(arguments, prog_name="phenocast")
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except MemoryError:
        print(
            "Error: Out of memory. Use fewer rows, columns or --jobs, or a larger machine.", file=sys.stderr
        )
        sys.exit(2)
