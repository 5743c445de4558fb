import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from tests.support.application import run_pytest, save_examples


def test_the_fixtures_need_only_the_package_and_pytest(installed, tmp_path):
    python, added, game = installed / "python", tmp_path / "added", tmp_path / "game"
    install = [Path(sys.executable).with_name("uv"), "pip", "install", "--python", python]
    subprocess.run([*install, "--target", added, f"pytest=={version('pytest')}"], check=True)
    game.mkdir()
    save_examples(game)
    assert "3 passed" in run_pytest(game, python=python, PYTHONPATH=str(added))
