"""Runs the built command line, and holds each JSON result to its schema."""

import json
import os
import subprocess
from pathlib import Path

import jsonschema
import pytest
import referencing

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("ACCELPLAN_BUILD", ROOT / "build")).resolve()
SCHEMAS = {path.name: json.loads(path.read_text()) for path in (ROOT / "data/schemas").glob("*.json")}
REGISTRY = referencing.Registry().with_resources(
    (name, referencing.Resource.from_contents(schema)) for name, schema in SCHEMAS.items()
)


class CommandLine:
    path = BUILD / "cli/accelplan"
    samples = ROOT / "tests/samples"

    def __init__(self, folder):
        self.folder = folder

    def run(self, *arguments, env=None, stdin=""):
        command = [self.path, *map(str, arguments)]
        environment = {**os.environ, **(env or {})}
        return subprocess.run(command, input=stdin, capture_output=True, text=True, cwd=self.folder, env=environment)

    def json(self, command, *arguments, **options):
        """The result of a command that answers yes or no."""
        done = self.run(command, "--json", *arguments, **options)
        assert done.returncode in (0, 1), done.stdout + done.stderr
        result = json.loads(done.stdout)
        kind = result["schema"].removeprefix("accelplan.").split("/")[0]
        jsonschema.Draft202012Validator(SCHEMAS[f"{kind}.json"], registry=REGISTRY).validate(result)
        return result

    def error(self, command, *arguments, **options):
        done = self.run(command, "--json", *arguments, **options)
        assert done.returncode == 2, done.stdout + done.stderr
        return json.loads(done.stdout)["error"]

    def write(self, name, content):
        """Saves bytes, text, or anything else as JSON, in the command's working folder."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, bytes):
            content = (content if isinstance(content, str) else json.dumps(content)).encode()
        path.write_bytes(content)
        return path


@pytest.fixture
def cli(tmp_path):
    return CommandLine(tmp_path)


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def build():
    return BUILD
