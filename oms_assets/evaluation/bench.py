"""A benchmark study as assets, partitioned by task and arm. `OMS_BENCH` names its folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dagster as dg

from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Json
from oms_checks.core.records.bench import BenchReport, EndedLaunch
from oms_checks.evaluation.bench import harness, publishing, trials
from oms_checks.evaluation.bench.judging import judge
from oms_checks.evaluation.bench.ledger import of_kind
from oms_checks.evaluation.bench.study import Study
from oms_checks.render import markdown
from oms_checks.render.evaluation.bench import sections
from oms_checks.render.evaluation.bench.text import launch_text

RUN, GRADE, REPORT = (dg.AssetKey(["bench", name]) for name in ("run", "grade", "report"))
GROUP = "evaluation"


class Bench:
    """Without a study the assets are there to be seen, and cannot be materialised."""

    def __init__(self, root: Path | None, tasks: list[str], arms: list[str]) -> None:
        self.root, self.tasks = root, tasks
        self.partitions = dg.MultiPartitionsDefinition(
            {
                "task": dg.StaticPartitionsDefinition(tasks),
                "arm": dg.StaticPartitionsDefinition(arms),
            }
        )

    @contextmanager
    def study(self) -> Iterator[Study]:
        """As it is on disk now. A fault in it fails the run, in one line."""
        try:
            if not self.root:
                raise OmsError("no study is configured", fix="set OMS_BENCH to its folder")
            yield Study(self.root)
        except OmsError as error:
            raise dg.Failure(error.one_line(), allow_retries=False) from None

    def key(self, task: str | None, arm: str) -> dg.MultiPartitionKey:
        """A run of no known task is graded, as a setup failure, with the first task."""
        return dg.MultiPartitionKey(
            {"task": task if task in self.tasks else self.tasks[0], "arm": arm}
        )

    def assets(self) -> list[dg.AssetsDefinition]:
        @dg.asset(key=RUN, partitions_def=self.partitions, group_name=GROUP)
        def run(context: dg.AssetExecutionContext) -> dg.MaterializeResult[Any]:
            """The operator's harness, behind the gate. This can cost money."""
            chosen, ends = context.multi_partition_key.keys_by_dimension, list[EndedLaunch]()
            with self.study() as study:
                stopped = harness.run_study(study, [chosen["task"]], [chosen["arm"]], ends.append)
                if stopped:
                    raise _at_ceiling(stopped)
                return dg.MaterializeResult(metadata=_launch_facts(ends[-1]))

        @dg.asset(key=GRADE, deps=[RUN], partitions_def=self.partitions, group_name=GROUP)
        def grade(context: dg.AssetExecutionContext) -> dg.MaterializeResult[Any]:
            """Each finished run that has no grade yet, added to the ledger."""
            key = context.multi_partition_key
            with self.study() as study:
                waiting = trials.ungraded_runs(study, study.ledger.read())
                trials.record(study, [x for x in waiting if self.key(x.task, x.arm) == key])
                listed = of_kind(study.ledger.read(), "trial")
            own = [trial for trial in listed if self.key(trial["task"], trial["arm"]) == key]
            facts = {"trials": len(own), "synthetic": any(trial["synthetic"] for trial in own)}
            outcomes = {trial["run"]: f"{trial['outcome']}: {trial['reason']}" for trial in own}
            return dg.MaterializeResult(metadata={**facts, "outcomes": outcomes})

        @dg.asset(key=REPORT, deps=[GRADE], group_name=GROUP)
        def report() -> dg.MaterializeResult[Any]:
            """The paired report, computed from the ledger."""
            with self.study() as study:
                try:
                    if study.plan.judge:
                        judge.judge_trials(study)
                finally:
                    record = publishing.refresh(study)
            return dg.MaterializeResult(metadata=_report_facts(record, study.root))

        return [run, grade, report]

    def launcher(self) -> dg.JobDefinition:
        """One run launches all partitions, since the ceiling, pairs and chains span them."""

        @dg.op
        def launch_trials(context: dg.OpExecutionContext) -> None:
            def ended(end: EndedLaunch) -> None:
                context.log.info(launch_text(end))
                key, facts = self.key(end["task"], end["arm"]), _launch_facts(end)
                context.log_event(dg.AssetMaterialization(RUN, partition=key, metadata=facts))

            with self.study() as study:
                if stopped := harness.run_study(study, on_end=ended):
                    raise _at_ceiling(stopped)

        @dg.job(executor_def=dg.in_process_executor, description="Each live task, in each arm.")
        def bench_live() -> None:
            launch_trials()

        return bench_live


def _at_ceiling(why: str) -> OmsError:
    return OmsError(f"it stopped at the ceiling: {why}", fix="raise ceiling_usd to go on")


def _launch_facts(end: EndedLaunch) -> Json:
    cost = "unknown" if end["cost_usd"] is None else end["cost_usd"]
    return {"cost_usd": cost, **{name: end[name] for name in ("folder", "how", "synthetic")}}


def _report_facts(record: BenchReport, root: Path) -> Json:
    lines = [f"{markdown.literal(text)}\n" for text in sections.cautions(record)]
    for part in (sections.excluded_section(record), *sections.results(record)):
        lines += [f"### {part.title}", *(markdown.table(part.table) if part.table else ()), ""]
        lines += (f"{markdown.literal(note)}\n" for note in part.notes)
    lines += map(markdown.literal, sections.conclusions(record))
    return {
        "synthetic": record["synthetic"],
        "summary": dg.MetadataValue.md("\n".join(lines)),
        "page": dg.MetadataValue.path(root / publishing.PAGE),
        "arms": dg.MetadataValue.json(record["provenance"]["arms"]),
    }
