"""Describe this build from the whole project's file, so that the two cannot disagree."""

import tomllib
from pathlib import Path

from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.requirements import Requirement


class FromWholeProject(MetadataHookInterface):
    def update(self, metadata: dict) -> None:
        whole = tomllib.loads(Path(self.root).with_name("pyproject.toml").read_text("utf-8"))["project"]
        metadata |= {field: whole[field] for field in metadata["dynamic"]}
        requirements = {Requirement(line).name: line for line in whole["dependencies"]}
        metadata["dependencies"] = [requirements[name] for name in self.config["keep"]]
        metadata["optional-dependencies"] = {
            extra: whole["optional-dependencies"][extra] for extra in ("dask", "ocrd")
        }
        # Or pip would take this for the whole of the same version, and refuse to install that over it.
        metadata["version"] += "+predict"
