from pathlib import Path
from typing import Literal

import click

from paleotype.cli import _options


@click.command()
@_options.collection
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="For index.html, duplicates.csv and audit.json.  [default: audit/NAME]",
)
@_options.seed
@_options.split_by
@_options.workers
def command(
    source: Path, output: Path | None, seed: int, split_by: Literal["book", "page"], workers: int | None
) -> None:
    """Find duplicates, leaks, blank and unreadable files in a collection."""
    from paleotype.config.schema import SplitConfig
    from paleotype.data.reading import read_collection
    from paleotype.io.report_mark import PAGE
    from paleotype.parallel import Executor
    from paleotype.reports.audit import write_audit
    from paleotype.reports.folders import Destination

    collection = read_collection(source)
    destination = Destination.of(output, "audit", collection.name, source.resolve())
    destination.check_apart_from(source)
    findings, folder = write_audit(collection, destination, SplitConfig(by=split_by), seed, Executor(workers))
    for name, count in findings.counts().items():
        click.echo(f"{count:>9,}  {name.replace('_', ' ')}")
    for note in findings.collection.notes:
        click.echo(f"note: {click.format_filename(note)}")
    if findings.shortcut:
        click.echo(findings.shortcut.meaning)
    click.echo(f"Report: {click.format_filename(folder / PAGE)}")
