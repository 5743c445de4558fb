import pytest

from camelcards.boards.races.class_list import (
    Layout,
    evident_layout,
    read_names,
    read_table,
    write_class_list,
)
from camelcards.errors import BadRequest

CLASS = ["Ada Lovelace", "Zoë O'Neill", "Alan Turing"]


def read_class_list(text, entered=()):
    table = read_table(text)
    return read_names(table, evident_layout(table), entered)


@pytest.mark.parametrize(
    "text",
    [
        "Ada Lovelace\nZoë O'Neill\nAlan Turing",
        "\ufeff\r\n Ada\xa0 Lovelace \r\n\r\nZoe\u0308 O'Neill\r\n\t\r\nAlan Turing\r\n\u200b\r\n",
        'Student name\n"Ada Lovelace"\nZoë O\'Neill\nAlan Turing\n',
        "1. Ada Lovelace\n2) Zoë O'Neill\n- Alan Turing",
        'Ada Lovelace <a@x.org>; "Zoë O\'Neill" <z@x.org>,\nAlan Turing <t@x.org>',
        "Ada Lovelace a@x.org\nZoë O'Neill (z@x.org)\nAlan Turing - t@x.org",
        'First name, Last name\nAda, "Lovelace"\nZoë, O\'Neill\nAlan, Turing',
        "Vorname;Nachname\nAda;Lovelace\nZoë;O'Neill\nAlan;Turing",
        "username,password\nAda Lovelace,Hunter2x\nZoë O'Neill,a\nAlan Turing,b",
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
        ("Al\nKing, Jr.\nBo", ["Al", "King, Jr.", "Bo"]),
        ("a@x.org\nb@x.org", ["a@x.org", "b@x.org"]),
        ('"Lovelace, Ada"\n"Turing, Alan"', ["Lovelace, Ada", "Turing, Alan"]),
        ("Name\nLovelace, Ada\nLovelace, Bo", ["Lovelace, Ada", "Lovelace, Bo"]),
        ('"Ada\nAlan', ["Ada", "Alan"]),
        ('"Ada\n"Alan"\nBo', ["Ada", "Alan", "Bo"]),
        ("1\n2\n3", ["1", "2", "3"]),
        ("", []),
    ],
)
def test_each_line_is_one_player(text, names):
    assert read_class_list(text).names == names


@pytest.mark.parametrize(
    ("text", "columns", "has_heading", "names"),
    [
        ("ada,Hunter2x,a@x.org,Ada Quill\nbob,horse,b@x.org,Bob", [3], False, ["Ada Quill", "Bob"]),
        ("ada,Hunter2x,Ada Quill", [0], False, ["ada"]),
        ("ada, Hunter2x\nbob, horse", [0], False, ["ada", "bob"]),
        ("Students\nada,Hunter2x", [0], True, ["ada"]),
        ("Names\nada,Hunter2x", [0], True, ["ada"]),
        ("Quill, Ada\nReed, Bob", [0, 1], False, ["Quill, Ada", "Reed, Bob"]),
        ("Quill, Ada\nReed, Bob", [1, 0], False, ["Ada Quill", "Bob Reed"]),
        ("No.\tSurname\tPreferred name\tSex\n1\tQuill\tAda\tF", [2, 1], True, ["Ada Quill"]),
        ("Name;Vorname\nKoch;Ben", [1, 0], True, ["Ben Koch"]),
        ("Nom;Prénom\nRoux;Léa", [1], True, ["Léa"]),
        ("Parent name,Child\nCy,Ada", [1], True, ["Ada"]),
    ],
)
def test_columns_in_doubt_give_no_names_until_they_are_chosen(text, columns, has_heading, names):
    assert read_class_list(text).names == []
    assert read_names(read_table(text), Layout(columns, has_heading)).names == names


@pytest.mark.parametrize("invisible", "\ufe0f\u034f\u3164\u2800\u200d\U000e0041")
def test_invisible_characters_make_no_new_name(invisible):
    found = read_class_list(f"Zoë\n{invisible}\nZoe{invisible}\u0308\nZoë {invisible}")
    assert (found.names, len(found.repeats)) == (["Zoë"], 2)


@pytest.mark.parametrize(
    "names",
    [
        ["Team", "Name", "Lovelace, Ada", "1. FC", "- x", 'The "A"; B', "a@x.org", "```"],
        ["A, B", "C, D, E"],
        ["👩\u200d💻", "❤\ufe0f", "علی\u200cمحمد", "ශ්\u200dරී"],
    ],
)
def test_a_roster_is_read_back_as_it_was(names):
    assert read_class_list(write_class_list(names)) == (names, [])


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
