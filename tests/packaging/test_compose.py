"""No Docker engine is needed: the file's commands and settings run as plain processes."""

import json
import os
import re
import subprocess
import tomllib

import httpx
import pytest
import yaml

from tests.support import naive
from tests.support.nginx import Nginx
from tests.support.processes import free_port
from tests.support.samples import EXAMPLE, EXAMPLE_ANSWERS, ROOT, random_input
from tests.support.stack import environment

SERVICES = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]


def test_only_the_api_is_published_and_on_loopback():
    published = {name: each["ports"] for name, each in SERVICES.items() if "ports" in each}
    assert published == {"api": ["127.0.0.1:8000:8000"]}


def test_the_image_has_a_numeric_user_and_the_file_has_the_number_of_workers():
    assert re.search(r"(?m)^USER [1-9]\d*$", (ROOT / "Dockerfile").read_text())
    assert SERVICES["worker"]["deploy"]["replicas"] == 3


def test_every_dependency_has_a_lower_bound():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert [each for each in project["dependencies"] if ">=" not in each] == []


def test_the_database_image_names_its_debian_release():
    assert re.fullmatch(r"postgres:\d+-[a-z]+", SERVICES["postgres"]["image"])


@pytest.mark.parametrize("key", ["", "a-secret"], ids=["keyless", "with_a_key"])
def test_the_services_run_together_and_pass_their_health_checks(
    installed, new_stack, postgres, redis, key
):
    database_url, port = postgres.new_database(), str(free_port())
    stack = new_stack(command=[installed / "camelcards"])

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
            if variable.startswith("CAMELCARDS_")
        }
        return stack.start(*map(localise, SERVICES[name]["command"]), **settings)

    def is_healthy(name):
        kind, *words = map(localise, SERVICES[name]["healthcheck"]["test"])
        words = [installed / word if word == "python" else word for word in words]
        # Docker copies its client's proxy settings into every container. This proxy is down.
        proxied = {"PATH": os.environ["PATH"], "http_proxy": f"http://127.0.0.1:{free_port()}"}
        check = subprocess.run(words, shell=kind == "CMD-SHELL", cwd=stack.folder, env=proxied)
        return check.returncode == 0

    assert start("migrate").wait() == 0
    for name in ("api", "worker"):
        assert not is_healthy(name)
        start(name).wait_until(lambda name=name: is_healthy(name))

    url = f"http://127.0.0.1:{port}/v1/jobs?wait=60"
    scored = httpx.post(url, content=EXAMPLE, auth=("", key), timeout=90)
    assert scored.json()["answers"] == EXAMPLE_ANSWERS
    anonymous = httpx.post(url, content=EXAMPLE, headers={"Host": "elsewhere.example"}, timeout=90)
    assert anonymous.status_code == (401 if key else 403)

    inputs = [random_input(seed, hands=1000) for seed in range(120)]
    (stack.folder / "inputs").mkdir()
    for number, content in enumerate(inputs):
        (stack.folder / "inputs" / f"{number:03}.txt").write_text(content)
    with Nginx(f"location /cards/ {{ proxy_pass http://127.0.0.1:{port}/; }}") as nginx:
        rows = subprocess.check_output(
            [installed / "camelcards", "submit", stack.folder / "inputs", "--json"],
            env=environment(url=f"{nginx.url}/cards", api_key=key),
            timeout=120,
        )
    assert [row["answers"] for row in json.loads(rows)] == list(map(naive.totals, inputs))
