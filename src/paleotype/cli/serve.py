import os
import signal
from contextlib import suppress
from pathlib import Path

import click

from paleotype.cli import _options

SHUTDOWN_SECONDS = 10  # for the requests under way


@click.command("serve")
@_options.model_file
@_options.only
@_options.precision
@click.option(
    "--routes",
    metavar="TABLE",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A table from names in the taxonomy to OCR models, which adds a field to each answer.",
)
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    metavar="ADDRESS",
    help="Where to listen. The service has no login, so open it only to a network that you trust.",
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="With 0, any that is free."
)
@_options.workers
@click.option(
    "--max-upload",
    metavar="MB",
    type=click.IntRange(1),
    default=200,
    show_default=True,
    help="The largest request.",
)
@click.option(
    "--max-requests",
    metavar="N",
    type=click.IntRange(1),
    default=64,
    show_default=True,
    help="How many requests may wait at once. Further ones are refused.",
)
def command(
    model: str | None,
    only: tuple[str, ...],
    precision: float | None,
    routes: Path | None,
    host: str,
    port: int,
    workers: int | None,
    max_upload: int,
    max_requests: int,
) -> None:
    """Serve a model over HTTP, with a page on which to drop a scan.

    POST an image or a PDF to /classify, and get a JSON list with one object for each page.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # or NumPy starts idle threads
    import loky
    import uvicorn

    from paleotype.api import open_model
    from paleotype.console import say
    from paleotype.inference.batch.rows import JsonRows
    from paleotype.inference.routes import read_routes
    from paleotype.service.app import listen, make_app
    from paleotype.service.classifier import UploadClassifier

    served = open_model(model, threads=1).with_options(only, precision)
    rows = JsonRows(
        served.classes, routes=read_routes(routes, served.taxonomy, served.classes) if routes else None
    )
    with (
        suppress(KeyboardInterrupt),
        listen(host, port) as listener,
        UploadClassifier(served, rows, workers or loky.cpu_count()) as classifier,
    ):
        app = make_app(classifier, max_upload, max_requests)
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the workers are ended too
        shown = f"[{host}]" if ":" in host else host
        say(f"Serving model {served.identity} at http://{shown}:{listener.getsockname()[1]}/ until Ctrl-C.")
        config = uvicorn.Config(
            app, log_level="warning", ws="none", timeout_graceful_shutdown=SHUTDOWN_SECONDS
        )
        uvicorn.Server(config).run([listener])
