"""Write a project's page, and spoil an output for it."""

from tests.support import oms, read_layer, write_layer


def written(project, *flags, name="page"):
    path = project.root.parent / f"{name}.html"
    assert oms("verify", project.root, "--format", "html", "--output", path, *flags).code in (0, 1)
    return path


def edited(project, change, key="result"):
    """Change an output behind the back of the run's record."""
    write_layer(change(read_layer(project.output(key))), project.output(key))
    return project
