"""Do what a page of the manual tells its reader to do."""

import os
import re
import subprocess

from tests.support import BIN


def blocks(text, *kinds):
    found = re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL)
    return [(kind, body) for kind, body in found if kind in kinds]


def shell(script, folder):
    """What the commands print. All must succeed."""
    environment = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"}
    done = subprocess.run(
        ["sh", "-ec", script],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
        stdin=subprocess.DEVNULL,
    )
    assert done.returncode == 0, script + done.stdout + done.stderr
    return done.stdout + done.stderr


def patch(diff, *files):
    """Apply a diff without line numbers to the one file that has its old text."""
    old, new = ("".join(x[1:] for x in diff.splitlines(True) if x[0] != gone) for gone in "+-")
    [file] = [file for file in files if old in file.read_text()]
    file.write_text(file.read_text().replace(old, new))
