"""The processes of a drill, and their files. Linux only."""

import json
import os
import re
import subprocess
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit


@dataclass(frozen=True)
class Yard:
    """Where a drill runs. Whatever it starts is killed at its end."""

    binary: Path
    folder: Path
    clean_up: ExitStack

    def verb(self, *words: str | Path) -> Any:
        """Runs a verb to its end and returns its report."""
        command = [self.binary, *words, "--json"]
        ended = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        if ended.returncode:
            raise RuntimeError(f"{words[0]}: {ended.stderr}")
        return json.loads(ended.stdout)


@dataclass(frozen=True)
class Storage:
    """The options that name a deployment's database, and those that name its store."""

    database: list[str]
    store: list[str]

    @classmethod
    def embedded(cls) -> "Storage":
        return cls(["--data", "data"], [])

    @classmethod
    def shared(cls) -> "Storage":
        """The PostgreSQL and the S3 server that `cargo xtask drill` has started."""
        database, store = (os.environ[f"BLINDSIGHT_TEST_{name}"] for name in ("DATABASE", "STORE"))
        return cls(["--database", database], ["--store", store])


class Node:
    """`blindsight serve` or `blindsight worker`. It keeps its port when it is started again."""

    def __init__(
        self,
        yard: Yard,
        storage: Storage,
        words: Sequence[str | Path],
        launcher: Sequence[str] = (),
    ) -> None:
        self.yard = yard
        self.command = [*launcher, yard.binary, *words, *storage.database, *storage.store, "--json"]
        self.address = "127.0.0.1:0" if words[0] == "serve" else ""
        self.log = yard.folder / f"{id(self)}.log"
        yard.clean_up.callback(self.kill)
        self.start()

    def start(self) -> None:
        """Returns once the node is ready."""
        command = self.command + (["--listen", self.address] if self.address else [])
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                command, cwd=self.yard.folder, stdout=subprocess.PIPE, stderr=log
            )
        assert self.process.stdout is not None
        with self.process.stdout as output:
            report = json.loads(output.readline() or '{"error": "it died"}')
        if "error" in report:
            raise RuntimeError(f"a node did not start: {report['error']}\n{self.log.read_text()}")
        self.address = urlsplit(report["url"] or "").netloc

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def events(self, message: str) -> list[Any]:
        """The entries of its log that have this message. A kill may have cut a line short."""
        lines = self.log.read_text().splitlines()
        whole = (line[line.rindex('{"timestamp"') :] for line in lines if line.endswith('"}}'))
        return [event for event in map(json.loads, whole) if event["message"] == message]

    def peak_bytes(self) -> int:
        """The most memory that it has held."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", status)
        return int(kibibytes) * 1024
