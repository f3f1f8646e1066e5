import os
import subprocess
import sys

import click


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=5000, show_default=True, help="To listen on.")
def command(port: int) -> None:
    """Start MLflow's interface on this machine, and print a link to each collection's best models."""
    from paleotype.process_state import preserved_process_state

    with preserved_process_state():
        from paleotype.tracking.leaderboard import experiment_links
        from paleotype.tracking.store import Store

        store = Store(create=False)
        for name, link in experiment_links(store, f"http://127.0.0.1:{port}").items():
            click.echo(f"{name}: {link}")
    if store.server:
        return
    # MLflow's defaults suit a shared server, and take gigabytes.
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    options = ["--backend-store-uri", store.client.tracking_uri, "--port", str(port), "--workers", "1"]
    folder = store.database.parent if store.database else None  # artifacts' paths are relative to it
    server = [sys.executable, "-m", "mlflow", "ui", "--host", "127.0.0.1", *options]
    sys.exit(subprocess.run(server, cwd=folder, env=environment, check=False).returncode)
