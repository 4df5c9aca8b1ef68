"""A PostgreSQL server and a PgBouncer of the tests' own, on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path


def binaries():
    """The folder of the server's programs, or None. Debian keeps them off the PATH."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda p: int(p.parts[-3]))
    initdb = found[-1] if found else shutil.which("initdb")
    return initdb and Path(initdb).parent


def pgbouncer_program():
    return shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Postgres:
    """The role `admin` needs no password; every other does."""

    def __init__(self, *settings):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="navmetrics-pg-"))
        self._settings = settings
        # The server refuses to run as root.
        self._as = {"user": "postgres", "group": "postgres"} if os.geteuid() == 0 else {}
        if self._as:
            shutil.chown(self.folder, **self._as)
        initdb = [binaries() / "initdb", "-U", "admin", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run(
            [*initdb, "data"], cwd=self.folder, check=True, capture_output=True, **self._as
        )
        rules = "host all admin 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
        (self.folder / "data" / "pg_hba.conf").write_text(rules)
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()
        shutil.rmtree(self.folder)

    def start(self):
        import psycopg2

        settings = ("listen_addresses=127.0.0.1", "unix_socket_directories=", *self._settings)
        command = [binaries() / "postgres", "-D", "data", "-p", str(self.port)]
        command += [f"--{setting}" for setting in settings]
        deadline, self._process = time.monotonic() + 120, None
        while time.monotonic() < deadline:
            # After a crash it refuses to start until the last of the old processes has gone.
            if self._process is None or self._process.poll() is not None:
                with (self.folder / "log").open("a") as log:
                    self._process = subprocess.Popen(
                        command, cwd=self.folder, stderr=log, **self._as
                    )
            with suppress(psycopg2.OperationalError):
                return self.sql(self.url("postgres"), "SELECT 1")
            time.sleep(0.1)
        raise TimeoutError((self.folder / "log").read_text())

    def kill(self):
        """SIGKILL to the server and to each of its processes."""
        pid = self._process.pid
        self._process.send_signal(signal.SIGSTOP)  # so that it starts no more of them
        listed = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True).stdout
        for child in listed.split():
            with suppress(ProcessLookupError):
                os.kill(int(child), signal.SIGKILL)
        self._process.kill()
        self._process.wait()

    @contextmanager
    def pgbouncer(self, passwords, *settings):
        """In transaction mode, for the roles in `passwords`. Gives what makes a role's URL."""
        import psycopg2

        port = free_port()
        users = "".join(f'"{role}" "{password}"\n' for role, password in passwords.items())
        (self.folder / "users.txt").write_text(users)
        lines = (
            *("[databases]", f"postgres = host=127.0.0.1 port={self.port}", "[pgbouncer]"),
            *("listen_addr = 127.0.0.1", f"listen_port = {port}", "unix_socket_dir ="),
            *("auth_type = scram-sha-256", "auth_file = users.txt", "pool_mode = transaction"),
            *settings,
        )
        (self.folder / "pgbouncer.ini").write_text("\n".join(lines) + "\n")

        def url(role):
            return f"postgresql://{role}@127.0.0.1:{port}/postgres"

        command, log = [pgbouncer_program(), "pgbouncer.ini"], self.folder / "pgbouncer.log"
        with log.open("w") as file:
            process = subprocess.Popen(command, cwd=self.folder, stderr=file, **self._as)
        try:
            (role, password), deadline = next(iter(passwords.items())), time.monotonic() + 60
            while True:
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                with suppress(psycopg2.OperationalError):
                    self.sql(url(role), "SELECT 1", password=password)
                    break
                time.sleep(0.05)
            yield url
        finally:
            process.kill()
            process.wait()

    def cpu_s(self):
        """The CPU time of the server, and of the connections that have ended."""
        stat = Path(f"/proc/{self._process.pid}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, stat[11:15])) / os.sysconf("SC_CLK_TCK")

    def url(self, database, user="admin"):
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    @staticmethod
    def sql(url, statement, values=None, **options):
        import psycopg2

        with closing(psycopg2.connect(url, **options)) as connection:
            connection.autocommit = True
            cursor = connection.cursor()
            cursor.execute(statement, values)
            return cursor.fetchall() if cursor.description else None
