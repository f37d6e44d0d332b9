"""`oms attest`."""

import json
import sys
from pathlib import Path

import click

from oms_checks.authoring import attest as engine
from oms_checks.cli.output import PATH, json_option, project_argument, show
from oms_checks.core.errors import OmsError
from oms_checks.core.records.authoring import AttestationRecord
from oms_checks.core.text import printable


@click.command()
@click.argument("expectation")
@project_argument
@click.option("--by", metavar="WHO", help="Who checked the value.")
@click.option("--against", metavar="SOURCE", help="What it was checked against: a citation or URL.")
@click.option("--evidence", type=PATH, help="A file that shows it. Keep it inside the project.")
@click.option("--sign", "key", type=PATH, metavar="KEY", help="Also sign with this SSH key.")
@click.option("--yes", is_flag=True, help="Do not ask for confirmation.")
@json_option
def attest(
    expectation: str,
    project: str,
    by: str | None,
    against: str | None,
    evidence: Path | None,
    key: Path | None,
    yes: bool,
    as_json: bool,
) -> int:
    """Record that you checked a declared claim against an independent source.

    EXPECTATION is an id in validation.expectations. The claim is shown, but what the output holds
    is not: the expected value has to come from your source. What is not given is asked for.

    Exit code: 0 if it was recorded, 1 if you declined, 2 if it cannot be.
    """
    claim = engine.find_claim(project, expectation)
    item, hide = claim.expectation, claim.project.redactor
    facts = {"Project": claim.project.document.project.title, "Claim": f"{item.id}: {item.check}"}
    for name, value in (item.args or {}).items():
        facts[f"  {name}"] = json.dumps(value, default=str, ensure_ascii=False)
    facts["Inputs"] = claim.inputs_hash
    if item.attestation.status == "verified":
        facts["Replaces"] = f"the attestation by {item.attestation.verified_by}"
    for name, value in facts.items():
        click.echo(printable(hide.text(f"{name:11} {value}")), err=True)

    fields = engine.draft(
        claim,
        by or _ask("Who checked it", "--by"),
        against or _ask("Against what source", "--against"),
        evidence or Path(_ask("File with the evidence", "--evidence")).expanduser(),
    )
    question = "Did you check this claim against that source, and not against the output [y/N]"
    if not yes and _ask(question, "--yes").lower() not in ("y", "yes"):
        click.echo("Nothing was written.", err=True)
        return 1
    signature = engine.record(claim, fields, key)
    how = f"signed in {signature}" if signature else "self-declared, since it is not signed"
    text = printable(f"Attested {item.id} in {claim.project.manifest_path}; {how}.")
    if "evidence_path" not in fields:
        text += "\nThe evidence is outside the project, so only its digest is kept."
    record = AttestationRecord(
        schema="oms-attestation/v1", id=str(item.id), signature=signature, attestation=fields
    )
    show(record, text, as_json)
    return 0


def _ask(question: str, flag: str) -> str:
    click.echo(f"{question}? ", nl=False, err=True)
    if not (answer := sys.stdin.readline() if sys.stdin else ""):
        click.echo(err=True)
        raise OmsError("there was no answer, so nothing was written", fix=f"answer, or give {flag}")
    return answer.strip()
