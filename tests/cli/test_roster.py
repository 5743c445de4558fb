import json
from uuid import uuid4

import pytest

REGISTER = b"Class 7B\nNo.\tSurname\tPreferred name\tSex\n1\tQuill\tAda\tF\n"
POLISH = "Name\r\nŁukasz Żak\r\n".encode("windows-1250")


@pytest.fixture
def slug(embedded):
    return embedded.client.create_board(str(uuid4()), kind="race").slug


def add(embedded, slug, data, options):
    done = embedded.run("board", "add", slug, "--file", "-", *options, stdin=data)
    return done, [each.player for each in embedded.client.players(slug)]


@pytest.mark.parametrize(
    ("data", "options", "names"),
    [
        (REGISTER, ["--column", "preferred name", "--column", "Surname"], ["Ada Quill"]),
        (REGISTER, ["--column", "3"], ["Ada"]),
        (b"ada,Hunter2x\nbob,horse", ["--column", "1"], ["ada", "bob"]),
        (b"5e B\nNom;Classe\nRoux;5", ["--column", "Nom"], ["Roux"]),
        (b"Nom\nRoux", ["--heading"], ["Roux"]),
        (b"Ada\nName", ["--no-heading"], ["Ada", "Name"]),
        (POLISH, ["--encoding", "windows-1250"], ["Łukasz Żak"]),
        ("Name\r\nHélène Muñoz\r\n".encode("windows-1252"), [], ["Hélène Muñoz"]),
    ],
)
def test_options_say_where_the_names_are(embedded, slug, data, options, names):
    done, entered = add(embedded, slug, data, [*options, "--yes"])
    assert (done.returncode, entered) == (0, names)


def test_a_plain_list_is_entered_at_once_and_nobody_twice(embedded, slug):
    embedded.client.add_players(slug, ["Ada Quill", slug])
    embedded.client.update_player(slug, display_name="Ann Lee")
    done, entered = add(embedded, slug, b"Name\nADA QUILL\nann lee\nBo\nBO", [])
    assert (done.returncode, entered) == (0, ["Ada Quill", slug, "Bo"])
    for said in ("line 1 (Name)", "ADA QUILL is entered only once, as Ada Quill", "BO is"):
        assert said in done.stderr


@pytest.mark.parametrize(
    ("data", "options", "said"),
    [
        (REGISTER, ["Bo"], "3: Preferred name | Ada"),
        (REGISTER, ["--column", "9"], "no column 9"),
        (b"Name,Name\nAda,Quill", ["--column", "name"], "more than one column name"),
        (REGISTER, ["--column", "3"], "  Ada\n"),
        (b"Quill, Ada; Reed, Bob", [], "  Reed, Bob\n"),
        (b"Ada 10/12/2010", [], "seems to have a date"),
        (b"Name,Form\nSam,7B\nSam,7C", ["--yes"], "repeats an earlier name"),
        (POLISH, [], "£ukasz ¯ak"),
        (POLISH, ["--encoding", "utf-8"], "is not in utf-8"),
        (POLISH, ["--encoding", "polish"], "no encoding called polish"),
    ],
)
def test_in_doubt_nobody_is_entered(embedded, slug, data, options, said):
    done, entered = add(embedded, slug, data, options)
    assert (done.returncode > 0, entered) == (True, [])
    assert said in done.stderr


def test_a_table_prints_names_as_they_are(embedded, slug):
    names = ["👩\u200d💻", "علی\u200cمحمد", "山田\u3000花子"]
    rows = embedded.run("board", "add", slug, *names).stdout.split("\n")[1:-1]
    assert [row.split(" ")[0] for row in rows] == names


def test_a_pardon_can_be_undone(embedded, slug):
    embedded.client.race_input(slug, "Ada")
    embedded.client.claim(slug, "Ada", part=1, answer=1)
    [claim] = embedded.client.claims(slug)
    for command, wrong in (("pardon", 0), ("unpardon", 1), ("unpardon", 1)):
        assert embedded.run("board", command, slug, claim.id).returncode == 0
        [row] = embedded.http.get(f"/v1/boards/{slug}/standings").json()["items"]
        [listed] = json.loads(embedded.run("board", "claims", slug, "--json").stdout)
        assert (row["wrong"], listed["pardoned"]) == (wrong, not wrong)
