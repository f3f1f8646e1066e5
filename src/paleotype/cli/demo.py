import threading
from contextlib import suppress
from pathlib import Path

import click

from paleotype.errors import PaleotypeError

BUNDLED = "glyphs"


@click.command("demo")
@click.argument("model", metavar="[MODEL]", default=BUNDLED)
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="The folder for the site.  [default: demo/NAME]",
)
@click.option(
    "--samples",
    metavar="DIR",
    type=click.Path(exists=True, path_type=Path),
    help="Images to offer, which become part of the site.  [default: the classes, rendered]",
)
@click.option("--cdn", is_flag=True, help="Link to onnxruntime-web, and so build without npm.")
@click.option("--serve", is_flag=True, help="Then serve the site to this machine, and open it.")
@click.option("--port", type=click.IntRange(1, 65535), help="To serve on.  [default: any that is free]")
def command(
    model: str, output: Path | None, samples: Path | None, cdn: bool, serve: bool, port: int | None
) -> None:
    """Write a static site that runs a glyph model in the browser.

    MODEL is a model file or models:/NAME@ALIAS; without it, the bundled glyph model.
    """
    if port and not serve:
        raise PaleotypeError("--port is for serving the site. Add --serve.")
    import webbrowser

    from paleotype.api import open_model
    from paleotype.demo.serving import address_of, site_server
    from paleotype.demo.site import write_site
    from paleotype.reports.folders import Destination

    # By the model's name, not its content, so that a site can be built again after more training.
    about = Path(model).resolve() if Path(model).is_file() else model
    destination = Destination.of(output, "demo", Path(model).stem, about)
    site = write_site(open_model(model, threads=1), destination, samples, cdn)
    folder = click.format_filename(site.folder)
    if not site.samples:
        click.echo(
            "note: The classes name no characters that can be rendered. Give --samples DIR to offer some."
        )
    if not serve:
        click.echo(f"Wrote the site to {folder}. Put it on any web server, or add --serve to open it here.")
        return
    with site_server(site.folder, site.files, port or 0) as server, suppress(KeyboardInterrupt):
        click.echo(f"Serving {folder} at {address_of(server)} until Ctrl-C.")
        # On a thread, as a browser in the terminal would not return.
        threading.Thread(target=webbrowser.open, args=[address_of(server)], daemon=True).start()
        server.serve_forever()
