"""`crds`: print the CRDs, or write them to a directory."""

from pathlib import Path

import click

from kubeadmiral_py.api import crds


@click.command("crds")
@click.option(
    "--directory",
    type=click.Path(exists=True, file_okay=False, writable=True, path_type=Path),
    help="Write one file for each into this directory.",
)
@click.option("--all", "optional", is_flag=True, help="Add the optional kinds, such as NodeReport and Placement.")
def command(directory: Path | None, optional: bool) -> None:
    """Print the CustomResourceDefinitions, for a control plane that does not have KubeAdmiral's."""
    for definition in crds.definitions(optional=optional):
        if directory:
            (directory / f"{definition['spec']['names']['plural']}.yaml").write_text(crds.render(definition))
        else:
            click.echo("---\n" + crds.render(definition), nl=False)
