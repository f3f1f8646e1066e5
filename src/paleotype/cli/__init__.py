"""The command line. Each command is the `command` of the module of its name, imported when called."""

import importlib
import pkgutil

import click

from paleotype.errors import PaleotypeError


class Commands(click.Group):
    """The group of commands. It prints a user's mistake as one line, with no traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(__path__) if module.name[0] != "_")

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return importlib.import_module(f"{__name__}.{cmd_name}").command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader of a pipe has gone
        except (PaleotypeError, OSError) as error:
            click.echo(f"error: {error}", err=True)
            ctx.exit(1)
        except ModuleNotFoundError as error:
            if not error.name or error.name.startswith("paleotype."):
                raise
            click.echo(
                f"error: this needs {error.name.partition('.')[0]}, which is not installed."
                " Install the whole of paleotype: run `pip install .` in its clone.",
                err=True,
            )
            ctx.exit(1)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="paleotype")
def main() -> None:
    """Tell which script or typeface a scan is written in, and train such models on your own scans."""
