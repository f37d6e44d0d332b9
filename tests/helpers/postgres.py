"""A real PostgreSQL server of the tests' own, on loopback."""

import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg
import pytest

from tests.support import free_port, running, wait_for

PASSWORD = "canary-5be81d03"
USER = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root


class Server:
    def __init__(self, initdb, folder):
        self.program, self.folder, self.port = initdb.with_name("postgres"), folder, free_port()
        self.url = f"postgresql://oms:{PASSWORD}@127.0.0.1:{self.port}/postgres"
        self._running = ExitStack()
        folder.chmod(0o777)
        (folder / "password").write_text(PASSWORD)
        setup = [
            initdb,
            "-D",
            "data",
            "-U",
            "oms",
            "-A",
            "scram-sha-256",
            "-E",
            "UTF8",
            "--no-sync",
        ]
        subprocess.run(
            [*setup, "--pwfile", "password"],
            user=USER,
            cwd=folder,
            check=True,
            stdout=subprocess.DEVNULL,
        )

    def start(self):
        command = [self.program, "-D", "data", "-p", self.port, "-h", "127.0.0.1", "-k", "", "-F"]
        (log := self.folder / "log").write_text("")
        self._running.enter_context(running(command, log, user=USER, cwd=self.folder))
        wait_for(lambda: "ready to accept connections" in log.read_text())

    def stop(self):
        self._running.close()

    def sql(self, statement):
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None


@contextmanager
def server(*, postgis=False):
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not (initdb := installed[-1] if installed else shutil.which("initdb")):
        pytest.skip("PostgreSQL is not installed (Debian: postgresql)")
    with tempfile.TemporaryDirectory() as folder:
        made = Server(Path(initdb), Path(folder))
        try:
            made.start()
            if postgis and not made.sql(
                "SELECT 1 FROM pg_available_extensions WHERE name = 'postgis'"
            ):
                pytest.skip("PostGIS is not installed (Debian: postgresql-15-postgis-3)")
            if postgis:
                made.sql("CREATE EXTENSION postgis")
            yield made
        finally:
            made.stop()
