import subprocess
import sys
from pathlib import Path

from tests.support.samples import EXAMPLE, EXAMPLE_ANSWERS, ROOT

UV = Path(sys.executable).with_name("uv")


def test_the_installed_wheel_runs_the_service_outside_the_checkout(tmp_path, new_stack):
    def uv(*arguments):
        subprocess.run([UV, "--quiet", *arguments], cwd=ROOT, check=True, timeout=600)

    venv, pinned = tmp_path / "venv", tmp_path / "pinned.txt"
    uv("build", "--out-dir", tmp_path)
    uv("export", "--frozen", "--no-dev", "--no-emit-project", "--no-hashes", "-o", pinned)
    uv("venv", "--python", sys.executable, venv)
    uv("pip", "install", "--python", venv, "--constraint", pinned, *tmp_path.glob("*.whl"))
    for name in ("api", "worker", "migrations", "cli"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('a file of the user was imported')")

    stack = new_stack(command=[venv / "bin" / "camelcards"])
    stack.settings["database_url"] = None
    stack.start_api()
    assert stack.client.submit(EXAMPLE, wait=60).answers.model_dump() == EXAMPLE_ANSWERS
    assert (tmp_path / "camelcards.db").exists()
