import json
from uuid import uuid4

from camelcards import score
from tests.support.buggy import Solver
from tests.support.in_process import invoke_command
from tests.support.processes import eventually


def test_a_race_can_be_run_and_played_from_terminals(embedded):
    slug = str(uuid4())
    embedded.client.create_board(slug, kind="race", hints=True)
    class_list = "Name\r\nZoë\r\n\r\nzoë\r\nAl\r\n".encode("utf-16")
    added = embedded.run("board", "add", slug, "--file", "-", "--json", stdin=class_list)
    links = {each["player"]: each["link"] for each in json.loads(added.stdout)}
    assert (list(links), "zoë" in added.stderr) == (["Zoë", "Al"], True)

    text = invoke_command("play", links["Zoë"], "--input").stdout
    wrong = Solver(1, "ties_as_poker").total(text)
    missed = invoke_command("play", links["Zoë"], "--part", 1, "--answer", f"{wrong:,}")
    assert (missed.returncode, "left in part 1: 9" in missed.stdout) == (1, True)
    eventually(lambda: next(embedded.client.claims(slug)).mistakes)
    [claim] = json.loads(embedded.run("board", "claims", slug, "--json").stdout)
    embedded.run("board", "pardon", slug, claim["id"])
    embedded.client.claim(slug, "Zoë", part=1, answer=score(text).part1)
    standing = invoke_command("play", links["Zoë"]).stdout
    for said in ("Stars: 1 of 2. Place: 1 of 2.", f"{wrong}  pardoned", "poker"):
        assert said in standing

    embedded.client.reset_player(slug, "Zoë")
    refused = invoke_command("play", links["Zoë"])
    assert (refused.returncode, "replaced" in refused.stderr) == (1, True)
