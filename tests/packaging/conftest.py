"""The package as it is installed: outside the checkout, with no development dependencies."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.samples import ROOT

UV = Path(sys.executable).with_name("uv")


def uv(*arguments, cwd, **variables):
    environment = os.environ | {"UV_PYTHON": sys.executable} | variables
    subprocess.run([UV, "--quiet", *arguments], cwd=cwd, env=environment, check=True, timeout=600)


def install_the_wheel(folder, venv):
    pinned = folder / "pinned.txt"
    uv("build", "--out-dir", folder, cwd=ROOT)
    uv("export", "--frozen", "--no-dev", "--no-emit-project", "--no-hashes", "-o", pinned, cwd=ROOT)
    uv("venv", venv, cwd=folder)
    [wheel] = folder.glob("*.whl")
    uv("pip", "install", "--python", venv, "--constraint", pinned, wheel, cwd=folder)


def install_as_the_dockerfile_does(folder, venv):
    """Follows the build stage, with no Docker engine."""
    ignored = (ROOT / ".dockerignore").read_text().split()
    context = [pattern.removeprefix("!") for pattern in ignored if pattern.startswith("!")]
    build_stage = (ROOT / "Dockerfile").read_text().split("\nFROM ")[0]
    variables = {}
    for line in build_stage.replace("/opt/camelcards", str(venv)).splitlines():
        match shlex.split(line, comments=True):
            case ["ENV", *pairs]:
                variables.update(pair.split("=") for pair in pairs)
            case ["COPY", *names, _]:
                for name in context if names == ["."] else names:
                    copy = shutil.copytree if (ROOT / name).is_dir() else shutil.copy
                    copy(ROOT / name, folder / name)
            case ["RUN", "uv", *arguments]:
                uv(*arguments, cwd=folder, **variables)
            case [] | ["FROM" | "WORKDIR", *_] | ["RUN", "pip", "install", *_, "uv"]:
                pass
            case _:
                pytest.fail(f"This step of the Dockerfile is not followed here: {line}")


@pytest.fixture(
    scope="session",
    params=[install_the_wheel, install_as_the_dockerfile_does],
    ids=["wheel", "dockerfile"],
)
def installed(request, tmp_path_factory):
    """The folder of the installed programs. What they were built from is gone, as in the image."""
    folder, venv = tmp_path_factory.mktemp("build"), tmp_path_factory.mktemp("venv")
    request.param(folder, venv)
    shutil.rmtree(folder)
    assert not (venv / "bin" / "pytest").exists()
    return venv / "bin"


@pytest.fixture(autouse=True)
def bare_system(monkeypatch):
    """No time zone files, and no way back into the checkout."""
    monkeypatch.setenv("PYTHONTZPATH", "")
    monkeypatch.delenv("PYTHONPATH", raising=False)
