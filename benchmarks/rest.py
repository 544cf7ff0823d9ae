"""Measures what the server adds to `evaluate_seconds` once a key set is warm.

Starts `blindsight serve` on loopback, uploads a fresh key, and times whole jobs as a client
sees them: from the first byte of the input to the last byte of the result, polling as the
page does. The first job loads the key set and is reported apart.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit


class Client:
    """One kept-alive connection, with the key set's token once there is one."""

    def __init__(self, url: str) -> None:
        self.connection = HTTPConnection(urlsplit(url).netloc)
        self.headers: dict[str, str] = {}

    def send(self, method: str, path: str, body: bytes | None = None, kind: str = "") -> bytes:
        headers = self.headers | ({"Content-Type": kind} if kind else {})
        self.connection.request(method, path, body, headers)
        response = self.connection.getresponse()
        content = response.read()
        if response.status >= 400:
            raise SystemExit(f"{method} {path}: {content.decode()}")
        return content

    def upload(self, profile: str, evaluation_key: bytes) -> None:
        request = json.dumps({"profile": profile}).encode()
        created = json.loads(self.send("POST", "/v2/keys", request, "application/json"))
        self.headers["Key-Set-Token"] = created["token"]
        self.send("PUT", "/v2/keys/parts", evaluation_key)

    def time_job(self, model: str, encrypted_input: bytes) -> tuple[float, float]:
        """Returns the seconds of evaluation, and the seconds beyond those."""
        start = time.perf_counter()
        job = json.loads(self.send("POST", f"/v2/models/{model}/jobs", encrypted_input))
        path = f"/v2/jobs/{job['id']}"
        while job["state"] in ("queued", "running"):
            job = json.loads(self.send("GET", f"{path}?wait=0.25"))
        self.send("GET", f"{path}/result")
        total = time.perf_counter() - start
        return job["evaluate_seconds"], total - job["evaluate_seconds"]


def measure(options: argparse.Namespace, client: Client, folder: Path) -> None:
    params, key, encrypted = folder / "keyparams.json", folder / "key", folder / "input.enc"
    params.write_bytes(client.send("GET", f"/v2/models/{options.model}/keyparams"))
    verbs: list[list[str | Path]] = [
        ["keygen", "-i", params, "-o", key],
        ["encrypt", "-k", key, "-i", options.input, "-o", encrypted],
    ]
    for verb in verbs:
        subprocess.run([options.binary, *verb], check=True, stdout=subprocess.DEVNULL)

    start = time.perf_counter()
    client.upload(json.loads(params.read_bytes())["profile"], (folder / "key.pub").read_bytes())
    print(f"key upload: {time.perf_counter() - start:.2f} s")

    shares = []
    for run in range(options.runs + 1):
        evaluate, added = client.time_job(options.model, encrypted.read_bytes())
        print(f"{'warm' if run else 'cold'}: evaluate {evaluate:.3f} s, added {added:.3f} s")
        shares.append(added / evaluate)
    warm = shares[1:]
    print(f"overhead when warm: median {statistics.median(warm):.2%}, worst {max(warm):.2%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default="target/release/blindsight")
    parser.add_argument("--models", help="a folder of calibrated models (default: the bundled)")
    parser.add_argument("--model", default="resnet20")
    parser.add_argument("--input", default="models/sample.png")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        command = [options.binary, "serve", "--json", "--listen=127.0.0.1:0", f"--data={folder}"]
        command += [options.models] if options.models else []
        with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
            try:
                assert server.stdout is not None
                url = json.loads(server.stdout.readline())["url"]
                measure(options, Client(url), Path(folder))
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
