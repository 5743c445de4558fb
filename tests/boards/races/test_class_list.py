import pytest

from camelcards.boards.races.class_list import (
    Layout,
    evident_layout,
    read_names,
    read_table,
    review,
)
from camelcards.errors import BadRequest

CLASS = ["Ada Lovelace", "Zoë O'Neill", "Alan Turing"]


def read_class_list(text):
    table = read_table(text)
    return read_names(table, evident_layout(table))


@pytest.mark.parametrize(
    "text",
    [
        "Ada Lovelace\nZoë O'Neill\nAlan Turing",
        "\ufeff\r\n Ada\xa0 Lovelace \r\n\r\nZoe\u0308 O'Neill\r\n\t\r\nAlan  Turing\r\n\u200b",
        'Student name\n"Ada Lovelace"\nZoë O\'Neill\n"Alan Turing\n',
        "1. Ada Lovelace\n2) Zoë O'Neill\n- Alan Turing",
        'Ada Lovelace <a@x.org>; "Zoë O\'Neill" <z@x.org>,\nAlan Turing <t@x.org>',
        "Ada Lovelace<a@x.org>; Zoë O'Neill<z.o'n@x.org>; Alan Turing<t@x.org>",
        "Ada Lovelace a@x.org\nZoë O'Neill (z@x.org)\nAlan Turing - t@x.org",
        'First name, Last name\nAda, "Lovelace"\nZoë, O\'Neill\nAlan, Turing',
        "Vorname;Nachname\nAda;Lovelace\nZoë;O'Neill\nAlan;Turing",
        "username,password\nAda Lovelace,Hunter2x\nZoë O'Neill,a\nAlan Turing,b",
        "Student|Username\nAda Lovelace|al\nZoë O'Neill|zo\nAlan Turing|at",
        "Name          Password\nAda Lovelace  tulip\nZoë O'Neill   maple\nAlan Turing   oak",
        'Name,Class,Note\nAda Lovelace,",\nZoë O\'Neill,",\nAlan Turing,7C,',
        "Form,First name,Last name\n7B,Ada,Lovelace\n7B,Zoë,O'Neill\n,,\n7C,Alan,Turing",
        "Class 7B\n\nName,Form\nAda\tLovelace,7B\nZoë O'Neill,7B\nAlan Turing,7B",
        "```text\nAda Lovelace\nZoë O'Neill\nAlan Turing\n```",
        "Ada Lovelace;\nZoë O'Neill;\nAlan Turing;",
        "Ada Lovelace, Zoë O'Neill, Alan Turing",
        '"First\nname",Surname,Note\nAda,Lovelace,"A ""B""\nC"\nZoë,O\'Neill,\nAlan,Turing,',
        "Student\tName\tTeam\nS1\tAda Lovelace\tRed\nS2\tZoë O'Neill\tRed\nS3\tAlan Turing\tBlue",
        "Surname;Full name\nLovelace;Ada Lovelace\nO'Neill;Zoë O'Neill\nTuring;Alan Turing",
    ],
)
def test_a_list_as_people_have_it_gives_the_clean_names(text):
    assert review(read_class_list(text).names) == (CLASS, [], [], [])


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Al\nKing, Jr.\nBo", ["Al", "King, Jr.", "Bo"]),
        ("a@x.org\nb@x.org", ["a@x.org", "b@x.org"]),
        ('"Lovelace, Ada"\n"Turing, Alan"', ["Lovelace, Ada", "Turing, Alan"]),
        ("Quill, Ada; Reed, Bob", ["Quill, Ada", "Reed, Bob"]),
        ("1\n2\n3", ["1", "2", "3"]),
        ("", []),
    ],
)
def test_names_keep_their_commas_and_a_lone_address_stays(text, names):
    assert read_class_list(text).names == names


@pytest.mark.parametrize(
    ("text", "columns", "has_heading", "names"),
    [
        ("ada,Hunter2x,a@x.org,Ada Quill\nbob,horse,b@x.org,Bob", [3], False, ["Ada Quill", "Bob"]),
        ("ada,Hunter2x,Ada Quill", [0], False, ["ada"]),
        ("ada, Hunter2x\nbob, horse", [0], False, ["ada", "bob"]),
        ("Students\nada,Hunter2x", [0], True, ["ada"]),
        ("Names\nada,Hunter2x", [0], True, ["ada"]),
        ("Quill, Ada\nReed, Bob", [1, 0], False, ["Ada Quill", "Bob Reed"]),
        ("No.\tSurname\tPreferred name\tSex\n1\tQuill\tAda\tF", [2, 1], True, ["Ada Quill"]),
        ("Name;Vorname\nKoch;Ben", [1, 0], True, ["Ben Koch"]),
        ("Parent name,Child\nCy,Ada", [1], True, ["Ada"]),
    ],
)
def test_columns_in_doubt_give_no_names_until_they_are_chosen(text, columns, has_heading, names):
    assert read_class_list(text).names == []
    assert read_names(read_table(text), Layout(columns, has_heading)).names == names


def test_every_row_that_gives_no_name_is_named():
    found = read_class_list("Class 7B\nNo.,Name\n1,Ada\n\n2,\n3,Bo")
    assert found == (["Ada", "Bo"], ["line 1 (Class 7B)", "line 2 (No.)", "line 5 (2)"])
    names, left_out = read_class_list('Name,Note\nAda,"late\nBo,\nCy,"\nDi,')
    assert (names, [each[:10] for each in left_out[1:]]) == (
        ["Ada", "Di"],
        ["line 3 (Bo", "line 4 (Cy"],
    )


def test_each_line_is_taken_as_it_is():
    names = [
        "Name",
        "Lovelace, Ada",
        "1. FC",
        "Team 2026",
        'The "A"; B',
        "👩\u200d💻",
        "علی\u200cمحمد",
    ]
    assert review(["", "\u3164", *names, "Bo\t"]) == ([*names, "Bo"], [], [], [])


@pytest.mark.parametrize(
    ("line", "kind", "remark"),
    [
        ("zoë  o\u2019reed", "repeats", "repeats an earlier name"),
        *((f"Zoe{each}\u0308 O'Reed", "repeats", "repeats") for each in "\ufe0f\u2800\u200d"),
        ("CY", "repeats", "already in the race"),
        *((f"Bo {each}", "doubts", "a date") for each in ("3/4/11", "3 May 2012", "b@x.org")),
        ("x" * 101, "faults", "100 characters"),
        ("B\x1b[0m", "faults", "control"),
    ],
)
def test_a_line_is_pointed_out(line, kind, remark):
    [said] = getattr(review(["Zoë O'Reed", line], taken={"cy"}), kind)
    assert (line[:40] in said, remark in said) == (True, True)


def test_a_list_has_limits():
    assert review(map(str, range(1001))).faults == ["A list may have up to 1,000 names."]
    for text, cause in (("x" * 200_000, "Line 1 .* too long"), ("A\n" * 10_001, "10,000 lines")):
        with pytest.raises(BadRequest, match=cause):
            read_table(text)
