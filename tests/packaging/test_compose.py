"""No Docker engine is needed: the file's commands and settings run as plain processes."""

import re
import subprocess
import sys

import httpx
import pytest
import yaml

from tests.support.processes import eventually, free_port
from tests.support.samples import EXAMPLE, EXAMPLE_ANSWERS, ROOT

SERVICES = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]


def test_only_the_api_is_published_and_on_loopback():
    published = {name: each["ports"] for name, each in SERVICES.items() if "ports" in each}
    assert published == {"api": ["127.0.0.1:8000:8000"]}


@pytest.mark.parametrize("key", ["", "a-secret"], ids=["keyless", "with_a_key"])
def test_the_services_run_together_and_pass_their_health_checks(new_stack, postgres, redis, key):
    database_url, port = postgres.new_database(), str(free_port())
    stack = new_stack()

    def localise(text):
        text = text.replace("${CAMELCARDS_API_KEYS:-}", key)
        text = re.sub(r"\$\{\w+:-(\w*)\}", r"\1", text)
        for inside, outside in (
            ("8000", port),
            ("0.0.0.0", "127.0.0.1"),
            ("postgresql://camelcards:camelcards@postgres:5432/camelcards", database_url),
            ("redis://redis:6379/0", redis.url),
        ):
            text = text.replace(inside, outside)
        return text

    def start(name):
        settings = {
            variable.removeprefix("CAMELCARDS_").lower(): localise(value)
            for variable, value in SERVICES[name]["environment"].items()
        }
        return stack.start(*map(localise, SERVICES[name]["command"]), **settings)

    def is_healthy(name):
        kind, *words = map(localise, SERVICES[name]["healthcheck"]["test"])
        words = [sys.executable if word == "python" else word for word in words]
        check = subprocess.run(words, shell=kind == "CMD-SHELL", cwd=stack.folder)
        return check.returncode == 0

    assert start("migrate").wait() == 0
    for name in ("api", "worker"):
        assert not is_healthy(name)
        start(name)
        eventually(lambda name=name: is_healthy(name))

    url = f"http://127.0.0.1:{port}/v1/jobs?wait=60"
    assert httpx.post(url, content=EXAMPLE, auth=("", key)).json()["answers"] == EXAMPLE_ANSWERS
    stranger = httpx.post(url, content=EXAMPLE, headers={"Host": "elsewhere.example"})
    assert stranger.status_code == (401 if key else 403)
