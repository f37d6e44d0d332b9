"""Do what a page of the manual tells its reader to do."""

import os
import re
import shlex
import subprocess
from contextlib import chdir

from tests.support import BIN, oms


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


def follow(script, folder):
    """As `shell`, for lines that share no state. A plain `oms` command runs in this process."""
    printed = ""
    for line in script.replace("\\\n", "").splitlines():
        if re.fullmatch(r"oms [^&|;<>$`*#]*", line):
            with chdir(folder):
                called = oms(*shlex.split(line)[1:])
            assert called.code == 0, line + called.stdout + called.stderr
            printed += called.stdout + called.stderr
        else:
            printed += shell(line, folder)
    return printed


def patch(diff, *files):
    """Apply a diff without line numbers to the one file that has its old text."""
    old, new = ("".join(x[1:] for x in diff.splitlines(True) if x[0] != gone) for gone in "+-")
    [file] = [file for file in files if old in file.read_text()]
    file.write_text(file.read_text().replace(old, new))
