"""A data owner with an API token and a key. It repeats requests, but never sends a job again."""

import json
import random
import tempfile
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import numpy as np

from .nodes import Node, Storage, Yard
from .subjects import Array, Subject

# How long one request is repeated, or one job waited for, before the drill fails.
PATIENCE_SECONDS = 1800


class Refusal(Exception):
    """The server has refused for good, or has failed a job."""


@dataclass(frozen=True)
class Answer:
    status: int
    body: bytes


class Owner:
    def __init__(
        self, yard: Yard, storage: Storage, nodes: Sequence[Node], subject: Subject, name: str
    ) -> None:
        self.yard, self.nodes, self.subject, self.key = yard, nodes, subject, f"{name}.key"
        token = yard.verb("token", "create", name, *storage.database)["token"]
        self.headers = {"Authorization": f"Bearer {token}"}

        params = self.request("GET", f"/v2/models/{subject.name}/keyparams")
        (yard.folder / "keyparams.json").write_bytes(params)
        yard.verb("keygen", "-i", "keyparams.json", "-o", self.key)
        self.profile = json.loads(params)["profile"]
        body = json.dumps({"profile": self.profile}).encode()
        created = self.request("POST", "/v2/keys", body, {"Content-Type": "application/json"})
        self.headers["Key-Set-Token"] = json.loads(created)["token"]
        self.request("PUT", "/v2/keys/parts", (yard.folder / f"{self.key}.pub").read_bytes())

    def send(
        self, method: str, path: str, body: bytes = b"", headers: dict[str, str] | None = None
    ) -> Answer:
        """One request, to any of the nodes."""
        connection = HTTPConnection(random.choice(self.nodes).address, timeout=120)
        try:
            connection.request(method, path, body, self.headers | (headers or {}))
            response = connection.getresponse()
            return Answer(response.status, response.read())
        finally:
            connection.close()

    def request(
        self, method: str, path: str, body: bytes = b"", headers: dict[str, str] | None = None
    ) -> bytes:
        """Repeats a request while its node is away or busy."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            try:
                answer = self.send(method, path, body, headers)
            except (OSError, HTTPException):
                answer = Answer(503, b"")
            if answer.status < 300:
                return answer.body
            if answer.status not in (429, 503):
                raise Refusal(f"{method} {path}: {answer.status} {answer.body.decode()}")
            time.sleep(0.2)
        raise TimeoutError(f"{method} {path}")

    @property
    def jobs_path(self) -> str:
        return f"/v2/models/{self.subject.name}/jobs"

    def submit(self, encrypted: bytes) -> str:
        """Queues a job and returns its id."""
        once = {"Idempotency-Key": uuid.uuid4().hex}
        return str(json.loads(self.request("POST", self.jobs_path, encrypted, once))["id"])

    def result(self, job: str) -> bytes:
        """Waits for a job's encrypted result."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            state = json.loads(self.request("GET", f"/v2/jobs/{job}?wait=10"))["state"]
            if state not in ("queued", "running"):
                return self.request("GET", f"/v2/jobs/{job}/result")
        raise TimeoutError(f"job {job}")

    def encrypt(self, index: int) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            clear, encrypted = Path(folder, "input.npy"), Path(folder, "input.enc")
            np.save(clear, self.subject.inputs[index])
            self.yard.verb("encrypt", "-k", self.key, "-i", clear, "-o", encrypted)
            return encrypted.read_bytes()

    def is_right(self, index: int, result: bytes) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            encrypted, clear = Path(folder, "output.enc"), Path(folder, "output.npy")
            encrypted.write_bytes(result)
            self.yard.verb("decrypt", "-k", self.key, "-i", encrypted, "-o", clear)
            output: Array = np.load(clear)
            return self.subject.is_right(index, output)
