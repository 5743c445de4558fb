import json

import pytest
from pydantic import ValidationError

from camelcards.client import Client
from camelcards.service.projects import LimitChanges
from tests.support.in_process import invoke_command
from tests.support.replies import problem


@pytest.mark.parametrize(("size", "count"), [("7", 7), ("5GB", 5 * 10**9), ("1.5 kib", 1536)])
def test_sizes_have_units(size, count):
    assert LimitChanges(max_stored_bytes=size).max_stored_bytes == count


@pytest.mark.parametrize("name", LimitChanges.model_fields)
@pytest.mark.parametrize("value", ["0", "-1", "", "nan", "inf", "5,000", "5GB!", "9" * 20])
def test_absurd_limits_are_refused(name, value):
    with pytest.raises(ValidationError):
        LimitChanges(**{name: value})


@pytest.mark.parametrize("arguments", [["list"], ["set", "default", "--max-backlog", "1"]])
def test_no_database_is_created(tmp_path, arguments):
    assert invoke_command("project", *arguments, cwd=tmp_path).returncode == 1
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_a_project_from_its_limits_to_its_deletion(new_stack):
    stack = new_stack(max_backlog=77)
    operator, stack.key = stack.new_key(), stack.new_key("shop")
    stack.start_all()

    def project(*arguments):
        return invoke_command("project", *arguments, **stack.settings)

    assert "Did you mean shop?" in project("set", "shpo", "--max-backlog", "1").stderr
    assert project("set", "shop").returncode == 2
    project("set", "shop", "--max-backlog", "5", "--max-stored-bytes", "10B")
    project("set", "shop", "--max-backlog", "default")
    stack.client.submit("AAAAA 1", wait=60)
    expected = {
        "name": "shop",
        "usage": {"jobs": 1, "unfinished": 0, "hands": 1, "stored_bytes": 7},
        "limits": {"max_backlog": 77, "max_stored_bytes": 10, "retention_days": None},
    }
    assert stack.client.project().model_dump() == expected
    assert json.loads(project("list", "--json").stdout)[1] == expected
    metrics = stack.http.get("/metrics", auth=("", stack.new_key("default", "metrics"))).text
    assert 'camelcards_project_jobs{project="shop",status="succeeded"} 1.0' in metrics
    assert 'camelcards_project_stored_bytes{project="shop"} 7.0' in metrics

    problem(stack.http.post("/v1/jobs", content="AAAAA 2"), 403, "storage_limit_reached")
    page = stack.http.post("/", files={"input": (None, "KKKKK 4321")})
    assert page.status_code == 403
    assert "KKKKK 4321" in page.text
    sent = stack.run("submit", "-", stdin=b"AAAAA 2", api_key=stack.key)
    assert sent.returncode == 1
    assert "limit of 10 bytes" in sent.stderr

    unanswered = project("delete", "shop")
    assert "jobs: 1" in unanswered.stderr
    assert (unanswered.returncode, stack.count("jobs")) == (2, 1)
    assert project("delete", "shop", "--yes").stdout == "Deleted the project shop, with 1 job.\n"
    problem(stack.http.get("/v1/project"), 401, "unauthorized")
    with Client(stack.url, operator) as client:
        assert client.project().name == "default"
