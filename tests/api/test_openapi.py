import re
import subprocess
import sys
from pathlib import Path
from typing import get_args
from uuid import uuid4

import pytest

from camelcards.schemas.events import WEBHOOK_TEST, EventType

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
    "use_after_free",
]


@pytest.mark.slow
def test_the_api_keeps_to_its_openapi_document(new_stack, database_url):
    stack = new_stack(database_url).start_all()
    # An empty feed would hold each reply for as long as was made up.
    (stack.folder / "schemathesis.toml").write_text('[parameters]\n"query.wait" = 0\n')
    run = subprocess.run(
        [
            Path(sys.executable).with_name("schemathesis"),
            *("run", f"{stack.url}/openapi.json", "--checks", ",".join(CHECKS)),
            *("--seed", "7", "--max-examples", "15", "--generation-database", "none"),
            *("--phases", "examples,coverage,fuzzing", "--no-color"),
            # The service would post to whatever address was made up.
            *("--exclude-operation-id", "create_webhook"),
        ],
        cwd=stack.folder,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert "Traceback" not in stack.api.log


def test_the_documents_examples_are_accepted(embedded):
    fields = embedded.http.get("/openapi.json").json()["components"]["schemas"]["NewJob"]
    example = {name: field["examples"][0] for name, field in fields["properties"].items()}
    assert embedded.http.post("/v1/jobs", json=example).status_code == 202


def test_every_event_type_is_described_for_the_feed_and_for_webhooks(embedded):
    document = embedded.http.get("/openapi.json").json()
    in_feeds = document["components"]["schemas"]["Event"]["discriminator"]["mapping"]
    assert set(in_feeds) == set(get_args(EventType))
    assert set(document["webhooks"]) == {*in_feeds, WEBHOOK_TEST}


def test_only_routes_that_create_jobs_are_said_to_meet_a_full_backlog(embedded):
    paths = embedded.http.get("/openapi.json").json()["paths"].values()
    methods = {m for path in paths for m, each in path.items() if "429" in each["responses"]}
    assert methods == {"post"}


def test_the_document_says_which_routes_need_no_key(new_service):
    service = new_service(api_keys="secret")
    service.client.create_board("open", kind="winnings", reset="daily", public=True)
    document = service.http.get("/openapi.json").json()
    for path, operations in document["paths"].items():
        if operation := operations.get("get"):
            security = operation.get("security", document["security"])
            url = re.sub(r"{\w+}", str(uuid4()), path.replace("{slug}", "open"))
            refused = service.http.get(url, headers={"Authorization": ""}).status_code == 401
            assert refused == (bool(security) and {} not in security), path
