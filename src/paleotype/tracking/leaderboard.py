"""What MLflow's interface shows first: an experiment's leaderboard, and a link to its sorted runs."""

import json

from mlflow.entities import Run as StoredRun

from paleotype.tracking.registry import Registry
from paleotype.tracking.runs import CLASSES, DESCRIPTION, MAX_TEXT, Experiment, end_abandoned_runs
from paleotype.tracking.store import Store, safe_name

LOCAL_SERVER = "http://127.0.0.1:5000"
HEADING = "#### Leaderboard"
MOST_RUNS = 10
SCORE = "validation_log_loss"
SCORED_MODELS = f"tags.kind != 'trial' AND tags.kind != 'sweep' AND metrics.{SCORE} >= 0"
COLUMNS = {SCORE: "{:.2f}", "validation_accuracy": "{:.1%}", "test_accuracy": "{:.1%}"}
# The runs table's columns in order, with widths in pixels that fit the first few on a small screen.
WIDTHS = {
    "0": 40,  # the tick boxes
    "attributes.`Run Name`": 150,
    "runDateAndNestInfo": 70,
    f"metrics.`{SCORE}`": 150,
    "metrics.`test_accuracy`": 110,
    "attributes.`Dataset`": 170,
    "attributes.`Models`": 200,
    "metrics.`validation_accuracy`": 150,
}
VIEW = "leaderboard"
VIEW_TAG = f"mlflow.sharedViewState.{VIEW}"  # where MLflow's own Share button keeps a view


def update_leaderboard(experiment: Experiment) -> None:
    """Rewrite the end of the experiment's description. What a user wrote above the heading stays."""
    client, registry = experiment.store.client, Registry(experiment)
    holder = registry.champion()
    champion = experiment.find(registry.run_id(holder)) if holder else None
    runs = client.search_runs(
        [experiment.id], SCORED_MODELS, max_results=MOST_RUNS, order_by=[f"metrics.{SCORE}"]
    )
    rows = [["run", *COLUMNS]]
    if champion:
        rows.append(_row(client.get_run(champion.id), " (champion)"))
    rows += [_row(run) for run in runs if not champion or run.info.run_id != champion.id]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    # The description is Markdown, so a code block keeps users' names as text.
    lines = ["    " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    own_text = client.get_experiment(experiment.id).tags.get(DESCRIPTION, "").partition(HEADING)[0].rstrip()
    # MLflow shows only the first line until the description is opened.
    title = HEADING + (f": the champion is {safe_name(registry.model_name(holder))}" if holder else "")
    description = "\n\n".join(filter(None, [own_text, title, "\n".join(lines)]))
    if len(description) <= MAX_TEXT:
        client.set_experiment_tag(experiment.id, DESCRIPTION, description)


def leaderboard_link(store: Store, experiment_id: str, local_server: str = LOCAL_SERVER) -> str:
    """Return a link that opens on the experiment's models, the best first, with their scores in view."""
    view = {
        "searchFilter": SCORED_MODELS,
        "orderByKey": f"metrics.`{SCORE}`",
        "orderByAsc": True,
        "selectedColumns": [name for name in WIDTHS if name.startswith(("metrics", "attributes"))],
        "columnOrder": list(WIDTHS),
        "columnWidths": WIDTHS,
    }
    with store.explained():
        store.client.set_experiment_tag(experiment_id, VIEW_TAG, json.dumps(view))
    query = f"workflowType=machine_learning&viewStateShareKey={VIEW}"
    return f"{store.server or local_server}/#/experiments/{experiment_id}/runs?{query}"


def experiment_links(store: Store, local_server: str) -> dict[str, str]:
    """Return the link to each of paleotype's experiments by name, after ending their abandoned runs."""
    with store.explained():
        own = {
            each.name: each.experiment_id
            for each in store.client.search_experiments()
            if CLASSES in each.tags
        }
    end_abandoned_runs(store, list(own.values()))
    return {name: leaderboard_link(store, number, local_server) for name, number in own.items()}


def _row(run: StoredRun, remark: str = "") -> list[str]:
    metrics = run.data.metrics
    figures = (form.format(metrics[name]) if name in metrics else "" for name, form in COLUMNS.items())
    return [" ".join(run.info.run_name.split()) + remark, *figures]
