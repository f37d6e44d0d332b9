"""The real `dagster` command, over a real instance."""

import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import dagster as dg

from tests.support import BIN, REPOSITORY, Report, running, spawn

_MATERIALISE = ("asset", "materialize", "-m", "oms_assets", "--select")


@dataclass
class Job:
    folder: Path

    def __post_init__(self):
        (self.folder / "home").mkdir(parents=True, exist_ok=True)
        shutil.copy(REPOSITORY / "dagster_home/dagster.yaml", self.folder / "home")

    def run(self, *projects, select="*", config=None, **variables):
        return spawn(
            *("dagster", *_MATERIALISE, select),
            *(["--config-json", json.dumps(config)] if config else []),
            **self._setting(projects),
            **variables,
        )

    def started(self, *projects, **variables):
        command = [BIN / "dagster", *_MATERIALISE, "*"]
        return running(command, self.folder / "log", **self._setting(projects), **variables)

    def _setting(self, projects):
        found = ":".join(map(str, projects))
        return {"cwd": self.folder, "DAGSTER_HOME": self.folder / "home", "OMS_PROJECTS": found}

    def report(self, name):
        return Report(json.loads((self.folder / "reports" / name / "verify.json").read_bytes()))

    def events(self, kind):
        with instance_at(self.folder / "home") as instance:
            logs = instance.all_logs(instance.get_runs()[0].run_id, of_type=kind)
        return [entry.dagster_event.event_specific_data for entry in logs]

    def metadata(self):
        events = self.events(dg.DagsterEventType.ASSET_MATERIALIZATION)
        return {
            item.asset_key.to_user_string(): {
                name: value.value for name, value in item.metadata.items()
            }
            for item in (event.materialization for event in events)
        }

    def checks(self):
        events = self.events(dg.DagsterEventType.ASSET_CHECK_EVALUATION)
        return {(event.asset_key.to_user_string(), event.check_name): event for event in events}


def instance_at(home, **variables):
    with mock.patch.dict(os.environ, DAGSTER_HOME=str(home), **variables):
        return dg.DagsterInstance.get()
