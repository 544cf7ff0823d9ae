"""schemathesis finds no 5xx, and no answer that our OpenAPI description does not allow"""

import subprocess
import sys
from argparse import ArgumentParser, Namespace

from . import subjects
from .nodes import Node, Storage, Yard
from .owner import Owner

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]

# Most requests name what exists, so that they get past the look-ups.
CONFIGURATION = """
[dictionaries]
models = {{ values = ["{model}"] }}
jobs = {{ values = ["{job}"] }}
profiles = {{ values = ["{profile}"] }}

[parameters]
"path.name" = {{ dictionary = "models", probability = 0.8 }}
"path.id" = {{ dictionary = "jobs", probability = 0.5 }}
"body.profile" = {{ dictionary = "profiles", probability = 0.5 }}
"""


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--examples", type=int, default=100, help="for each route")
    parser.add_argument("--seed", type=int, default=1, help="of the requests")


def run(yard: Yard, options: Namespace) -> dict[str, bool]:
    subject, verdicts = subjects.prepare(yard, "linear"), {}
    for name, storage in {"shared": Storage.shared(), "embedded": Storage.embedded()}.items():
        server = Node(yard, storage, ["serve", subject.folder])
        owner = Owner(yard, storage, [server], subject, name)
        job = owner.submit(owner.encrypt(0))
        configuration = CONFIGURATION.format(model=subject.name, job=job, profile=owner.profile)
        (yard.folder / "schemathesis.toml").write_text(configuration)

        command = [sys.executable, "-m", "schemathesis.cli", "run"]
        command += [f"http://{server.address}/openapi.json", f"--checks={','.join(CHECKS)}"]
        command += [f"--max-examples={options.examples}", f"--seed={options.seed}"]
        command += [f"--header={key}: {value}" for key, value in owner.headers.items()]
        # Deleting comes last, or the other routes would find no job and no key set.
        for routes, selection in [("other", "--exclude-method"), ("DELETE", "--include-method")]:
            ended = subprocess.run([*command, selection, "DELETE"], cwd=yard.folder)
            verdicts[f"{name}: schemathesis passes on the {routes} routes"] = not ended.returncode
        faults = sum(event["status"] >= 500 for event in server.events("request"))
        verdicts[f"{name}: the server's log has {faults} answers of 5xx"] = not faults
    return verdicts
