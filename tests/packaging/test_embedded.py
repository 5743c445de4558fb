from tests.support.samples import EXAMPLE, EXAMPLE_ANSWERS


def test_the_installed_package_runs_the_service_in_any_folder(installed, tmp_path, new_stack):
    for name in ("api", "worker", "migrations", "cli"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('a file of the user was imported')")

    stack = new_stack(command=[installed / "camelcards"])
    stack.settings["database_url"] = None
    stack.start_api()
    job = stack.client.submit(EXAMPLE.encode("utf-16"), wait=60)
    assert job.answers.model_dump() == EXAMPLE_ANSWERS
    assert (tmp_path / "camelcards.db").exists()
