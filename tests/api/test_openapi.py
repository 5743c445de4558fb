import subprocess
import sys
from pathlib import Path

import pytest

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
    paths = embedded.http.get("/openapi.json").json()["paths"]
    example = paths["/v1/jobs"]["post"]["requestBody"]["content"]["text/plain"]["example"]
    assert embedded.http.post("/v1/jobs", content=example).status_code == 202
