"""`validate`: report the mistakes in manifests before they are applied."""

import click

from kubeadmiral_py.cli import options, render
from kubeadmiral_py.offline import census, files
from kubeadmiral_py.offline.findings import Where
from kubeadmiral_py.offline.validation import checks


@click.command("validate")
@options.files(required=True)
@options.output("json")
@click.option("--strict", is_flag=True, help="Exit with 1 on a warning too.")
@options.now
@options.katalyst
def command(
    paths: tuple[str, ...], recursive: bool, output: str, strict: bool, now: float, enable_katalyst_support: bool
) -> None:
    """Check policies, profiles, webhooks, annotations and their references. No plugin is called.

    Exits with 1 on an error, and with 2 if input cannot be read at all. Warnings alone exit with 0, unless --strict.
    """
    documents = render.progress(files.read(paths, recursive=recursive), "Reading")
    objects, findings, skipped, unlabelled = checks.validate(documents, options.engine(enable_katalyst_support), now)
    if not objects and not findings:
        findings = [Where(", ".join(paths), "", "").warning("", "has nothing that the scheduler reads")]
    errors = sum(1 for finding in findings if finding.level == "error")
    totals = {"objects": objects, "errors": errors, "warnings": len(findings) - errors}

    if output == "json":
        listed = [{"level": f.level, **f.where._asdict(), "field": f.field, "message": f.message} for f in findings]
        render.as_json(
            {**totals, "unlabelled": unlabelled.total(), "fleetChecked": skipped is None, "findings": listed}
        )
    elif findings:
        render.table(
            ("LEVEL", "FILE", "OBJECT", "FIELD", "MESSAGE"),
            ((f.level, f.where.file, f.where.object or "-", f.field or "-", f.message) for f in findings),
        )
    if unlabelled:
        render.say("note", census.unlabelled_text(unlabelled))
    if skipped:
        render.say("note", f"{skipped}, so the checks against the fleet are skipped")
    if output == "table":
        click.echo(", ".join(f"{count} {noun[:-1] if count == 1 else noun}" for noun, count in totals.items()))
    raise SystemExit(1 if errors or (strict and findings) else 0)
