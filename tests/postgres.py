"""A real PostgreSQL server of the tests' own, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from itertools import count
from pathlib import Path


def find_programs():
    """The folder of PostgreSQL's programs. Debian keeps them off the PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = shutil.which("initdb") or (debian and debian[-1])
    return Path(initdb).resolve().parent if initdb else None


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class PostgresServer:
    """`durable` keeps fsync on, for benchmarks and crashes of the server itself."""

    def __init__(self, durable=False, **settings):
        self.programs = find_programs()
        self.port = free_port()
        self.settings = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "''",
            "fsync": "on" if durable else "off",
        } | settings
        # PostgreSQL refuses to run as root.
        self.user = "nobody" if os.geteuid() == 0 else None
        self._names = count()

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="paraph-postgres-"))
        if self.user:
            shutil.chown(self.folder, self.user)
        self.run("initdb", "-D", "data", "-U", "paraph", "-A", "trust", "-E", "UTF8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def run(self, program, *arguments, check=True):
        command = [self.programs / program, *arguments]
        return subprocess.run(
            command, cwd=self.folder, user=self.user, check=check, capture_output=True, text=True
        )

    def start(self):
        options = " ".join(f"-c {name}={value}" for name, value in self.settings.items())
        self.run("pg_ctl", "start", "-w", "-D", "data", "-l", "log", "-o", options)

    def stop(self, mode="immediate"):
        self.run("pg_ctl", "stop", "-w", "-D", "data", "-m", mode, check=False)

    def url(self, name):
        return f"postgresql://paraph@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        name = f"test{next(self._names)}"
        self.run("psql", self.url("postgres"), "-c", f"CREATE DATABASE {name}")
        return self.url(name)
