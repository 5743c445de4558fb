import pytest

from camelcards.boards.races.class_list import read_class_list
from camelcards.errors import BadRequest

CLASS = ["Ada Lovelace", "Zoë O'Neill", "Alan Turing"]


@pytest.mark.parametrize(
    "text",
    [
        "Ada Lovelace\nZoë O'Neill\nAlan Turing",
        "\ufeff\r\n Ada\xa0 Lovelace \r\n\r\nZoe\u0308 O'Neill\r\n\t\r\nAlan Turing\r\n\u200b\r\n",
        'Student name\n"Ada Lovelace"\nZoë O\'Neill\nAlan Turing\n',
        "1. Ada Lovelace\n2) Zoë O'Neill\n- Alan Turing",
        "Ada\tLovelace\nZoë\tO'Neill\nAlan\tTuring",
        "1\tAda Lovelace\ta@x.org\n2\tZoë O'Neill\t\n3\tAlan Turing\t1912-06-23\n",
        "Form,First name,Last name\n7B,Ada,Lovelace\n7B,Zoë,O'Neill\n,,\n7C,Alan,Turing",
        "Class 7B\n\nName,Form\nAda\tLovelace,7B\nZoë O'Neill,7B\nAlan Turing,7B",
        "```text\nAda Lovelace\nZoë O'Neill\nAlan Turing\n```",
        "Ada Lovelace;\nZoë O'Neill;\nAlan Turing;",
        "Ada Lovelace, Zoë O'Neill, Alan Turing",
        '"Ada\nLovelace"\r\nZoë O\'Neill\r\n"Alan Turing\n"',
        '"First\nname",Surname,Note\nAda,Lovelace,"A ""B""\nC"\nZoë,O\'Neill,\nAlan,Turing,',
        "Student\tName\tTeam\nS1\tAda Lovelace\tRed\nS2\tZoë O'Neill\tRed\nS3\tAlan Turing\tBlue",
        "Surname;Full name\nLovelace;Ada Lovelace\nO'Neill;Zoë O'Neill\nTuring;Alan Turing",
    ],
)
def test_a_list_as_people_have_it_gives_the_clean_names(text):
    assert read_class_list(text) == (CLASS, [])


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ('Lovelace, Ada\n"Turing, Alan"', ["Lovelace, Ada", "Turing, Alan"]),
        ("Name\nLovelace, Ada\nLovelace, Bo", ["Lovelace, Ada", "Lovelace, Bo"]),
        ('"Ada\nAlan', ["Ada", "Alan"]),
        ('"Ada\n"Alan"\nBo', ["Ada", "Alan", "Bo"]),
        ("1\n2\n3", ["1", "2", "3"]),
        ("", []),
    ],
)
def test_each_line_is_one_player(text, names):
    assert read_class_list(text).names == names


def test_repeats_are_left_out_and_reported():
    found = read_class_list("Ann Lee\nBo\nann  lee\nAnnLee\nCY", entered=["Cy"])
    assert found == (["Ann Lee", "Bo"], ["ann lee", "AnnLee", "CY"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Ada\n\n" + "x" * 101, "Line 3 .* 100 characters"),
        ('"Ada\nLovelace"\n' + "x" * 101, "Line 3 .* 100 characters"),
        ("Ada\nB\x1b[0m", "Line 2 .* control"),
        ("x" * 200_000, "Line 1 .* too long"),
        ("\n".join(f"Player {n}" for n in range(1001)), "up to 1,000"),
        ("Ada\n" * 10_001, "up to 10,000 lines"),
    ],
    ids=[
        "long name",
        "below a cell of two lines",
        "control character",
        "long line",
        "too many",
        "too many lines",
    ],
)
def test_a_refusal_names_its_cause(text, cause):
    with pytest.raises(BadRequest, match=cause):
        read_class_list(text)
