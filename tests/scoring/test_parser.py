import gzip
import pickle
import subprocess
import sys
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from camelcards import InvalidInput, score
from camelcards.scoring.parser.fast_path import parse_fast
from camelcards.scoring.parser.line_by_line import parse_line_by_line
from camelcards.scoring.parser.lines import plain_text
from tests.support.samples import BAD_CASES, EXAMPLE, GOOD_CASES, INPUTS

WORDS_FOR_CAUSE = {
    "empty.txt": "no hands",
    "typo-in-first-line.txt": "'X' in 'K9X92' is not a card",
    "ten.txt": "write ten as T",
    "cut-short.txt": "bid is missing",
    "swapped.txt": "hand first",
    "thousands.txt": "two ways",
    "negative.txt": "negative",
    "too-large.txt": "2^53 - 1",
    "saved-log-in-reply.txt": "log in",
    "saved-404.txt": "404 Not Found",
    "saved-page.txt": "web page",
}


def errors_of(content):
    with pytest.raises(InvalidInput) as caught:
        score(content)
    return caught.value.errors


def example_as(row, above=""):
    return above + "".join(row.format(*line.split()) + "\n" for line in EXAMPLE.splitlines())


@pytest.mark.parametrize("case", GOOD_CASES, ids=lambda case: case["file"])
def test_a_good_file_gives_its_totals(case):
    scores = score((INPUTS / case["file"]).read_bytes())
    assert (scores.part1, scores.part2) == (case["part1"], case["part2"])
    assert bool(scores.warnings) == case.get("warns", False)


@pytest.mark.parametrize("case", BAD_CASES, ids=lambda case: case["file"])
def test_a_bad_file_is_refused_with_its_line_and_cause(case):
    first = errors_of((INPUTS / case["file"]).read_bytes())[0]
    assert first.line == case["refused_at_line"]
    assert WORDS_FOR_CAUSE[case["file"]] in first.message


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_encodings_and_line_ends_change_neither_totals_nor_line_numbers(encoding, mark, newline):
    scores = score((mark + "\n" + EXAMPLE).replace("\n", newline).encode(encoding))
    assert (scores.part1, [hand.line for hand in scores.hands]) == (6440, [2, 3, 4, 5, 6])


@pytest.mark.parametrize(
    "content",
    [
        "K459Q\xa010".encode("cp1252"),
        "“K459Q” “10”".encode("cp1252"),
        "K459Q 10\u200b\r\n\xa0".encode(),
        "Łódź ťŤ\nhand;bid\nK459Q;10".encode("cp1250"),
        "hand,bid,note\nK459Q,10,".encode("utf-8-sig") + "é".encode("cp1252"),
        "Résultats\nhand,bid\nK459Q,10".encode("utf-16-le"),
        "\ufeff“K459Q” “10”".encode("utf-16-be"),
    ],
    ids=ascii,
)
def test_a_short_or_oddly_encoded_file_is_still_decoded(content):
    assert score(content).part1 == 10


@pytest.mark.parametrize(
    "content",
    [
        "“K459Q” “10”".encode("utf-16-le"),
        "Łódź\nhand,bid\nK459Q,10".encode("utf-16-be"),
        "K459Q 10".encode("utf-16")[:-1],
        "hand,bid,note\nK459Q,10,\ud800!".encode("utf-16", "surrogatepass"),
    ],
    ids=ascii,
)
def test_utf16_that_cannot_be_told_or_decoded_is_refused_as_such(content):
    [error] = errors_of(content)
    assert "UTF-16 that is damaged or has no byte order mark" in error.message


def test_a_stray_zero_byte_spoils_only_its_own_line():
    [error] = errors_of(b"32T3K 765\n" * 600 + b"KK677 \x0028\n")
    assert error.line == 601


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_accents_survive_decoding(encoding):
    assert plain_text("Zoë O\u2019Brien, Œ €".encode(encoding)) == "Zoë O\u2019Brien, Œ €"


def test_an_empty_file_is_refused_with_nothing_printed():
    program = "import camelcards\ntry: camelcards.score(b'')\nexcept ValueError as e: print(e)"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stdout.startswith("There are no hands."), done.stderr) == (True, "")


def test_a_clean_file_does_not_load_the_decoder():
    program = "import sys, camelcards; camelcards.score('K459Q 10'); print(*sys.modules)"
    assert b"bs4" not in subprocess.check_output([sys.executable, "-c", program]).split()


@pytest.mark.parametrize(
    "content",
    [
        example_as("{},{}"),
        example_as("{} ; {} ;;"),
        example_as("\t{}\t{}\t\t"),
        example_as('"{}","{}",""'),
        example_as('"{}" "{}"'),
        example_as('"{}","{},0"'),
        example_as("{};{},00"),
        example_as("{} {}.0"),
        example_as("{} {}00E-02"),
        example_as("{} 000000000000000000{}"),
        example_as("{}\xa0{}").encode("cp1252"),
        example_as("{} {}", "HAND BID\n"),
        example_as("{},{}", "hand bid\n"),
        example_as("{} {}", "hand,bid\n"),
        example_as("{1} {0}", "Bid  Cards\n"),
        example_as("7,{},{}", ",hand,bid\n"),
        example_as('{1},"a, ""b""\nc",{0}', '"Bid","Note","Hand"\n'),
        example_as('{},{},5" tall', "hand,bid,note\n"),
        example_as("{}\t\t{}", "hand\tmy note\tbid\n"),
        example_as("{},{}", "~~~csv\nhand,bid\n") + "~~~",
    ],
)
def test_an_untidy_form_reads_like_the_clean_file(content):
    scores = score(content)
    assert (scores.part1, scores.part2, scores.warnings) == (6440, 5905, [])


@pytest.mark.parametrize(
    "title",
    [
        "Day 7",
        "AoC 2023",
        "Data",
        "Round 7",
        "sep=,",
        "2023-12-07",
        "2023 day 7",
        "Each hand and bid",
        "Camel Cards, 27th December 2023",
        "test data for day 7",
    ],
)
def test_a_title_above_a_header_is_skipped_with_a_warning(title):
    scores = score(example_as("{},{}", f"{title}\n\nhand,bid\n"))
    assert (scores.part1, scores.hands[0].line) == (6440, 4)
    assert scores.warnings == ["Skipped a title above the header: 1 line (line 1)."]


@pytest.mark.parametrize(
    "line",
    [
        "K9K92 7",
        "K9X92 7",
        "K9K9 7",
        "K9K92",
        "K9 K92 7",
        "7 K9X92",
        "XXXXX 7",
        "k9x92,x",
        "K9K927",
        "AAAAA1000",
        "K9K92:7",
        "K9K92-7",
        "1010JQK 5",
        "Ktjj 220",
    ],
)
def test_a_line_that_could_be_a_hand_is_never_skipped_as_a_title(line):
    assert [error.line for error in errors_of(example_as("{},{}", f"{line}\nhand,bid\n"))] == [1]


@pytest.mark.parametrize("delimiter", [",", ";", "\t", " "])
@pytest.mark.parametrize("order", list(permutations(range(3))))
@pytest.mark.parametrize(
    ("hand", "bid"),
    [
        *((hand, "765") for hand in ("32T3X", "32T3", "3XT3X", "1010JQK", "Ktjjx", "?")),
        *(("32T3X", bid) for bid in ("", "lots")),
    ],
)
def test_a_mistyped_row_above_a_wide_header_is_refused(hand, bid, order, delimiter):
    rows = [("Grace", hand, bid), ("name", "hand", "bid"), ("Ada", "AAAAA", "1")]
    content = "\n".join(delimiter.join(row[column] for column in order) for row in rows)
    assert [error.line for error in errors_of(content)] == [1]


def test_a_row_whose_note_says_hand_and_bid_is_no_header():
    scores = score("hand bid note more\nAAAAA 7 hand bid\nKKKKK 1")
    assert (scores.part1, scores.warnings) == (15, [])


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        ("My hands\nK9K92 7", 1, "not a card"),
        ("K9K9 7", 1, "too few cards"),
        ("K9K922 7", 1, "too many cards"),
        ("2345 23456", 1, "too few cards"),
        ("K9K92 7.5", 1, "fractional"),
        ("K9K92 seven", 1, "not a number"),
        ("K9K92 \N{ARABIC-INDIC DIGIT SEVEN}", 1, "not a number"),
        ("K9K92 NaN", 1, "not a number"),
        ("K9K92 12.000", 1, "two ways"),
        ("K9K92,1,684", 1, "two ways"),
        ("K9K92 1 684", 1, "two ways"),
        ('K9K92,"1,684"', 1, "two ways"),
        ("hand,bid\nK9K92,1,684", 2, "two ways"),
        ("hand bid\nK9K92 1,684", 2, "two ways"),
        ('hand,bid,note\nK9K92,7,"\n8J8Q4,30,"\n', 2, "the hand on line 3"),
        ('hand,bid,note\nK9K92,8,"\n8J8X4,30,"\n', 2, "the hand on line 3"),
        ("Grace 3XT3X 765\nhand,bid\nK9K92,7", 1, "above the header"),
        ("K9K92,7,0", 1, "extra fields"),
        ("K9K92 7 8J8Q4 30", 1, "extra fields"),
        ("K9K92 1e999", 1, "too large"),
        ("K9K92 " + "9" * 5000, 1, "too large"),
        ('hand,bid,note\nK9K92,7,"open\n8J8Q4,30,x', 2, "never closed"),
        ("hand,bid\n,7", 2, "hand is missing"),
        ("K9K92 7\n\ud800 1", 2, "not a card"),
        ("hand,bid\n", None, "no hands"),
        (b"PK\x03\x04rest", None, "workbook"),
        (gzip.compress(EXAMPLE.encode(), mtime=0), None, "archive"),
        (b"%PDF-1.4\nhand,bid\nK9K92,7", None, "document"),
        (b"{\\rtf1\\ansi\nK9K92 7}", None, "plain text"),
        (bytes(range(256)), None, "binary"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_fault_is_named_with_its_line(content, line, words):
    [error] = errors_of(content)
    assert error.line == line
    assert words in error.message


def test_the_first_twenty_faults_are_reported():
    assert [error.line for error in errors_of("K9K92 7\nbad\n" * 50)] == list(range(2, 42, 2))


@pytest.mark.parametrize(
    ("count", "ending"),
    [
        (1, ""),
        (2, " (and 1 more fault)"),
        (20, " (and 19 more faults)"),
        (21, " (and more than 19 other faults)"),
        (500, " (and more than 19 other faults)"),
    ],
)
def test_a_refusal_says_how_many_more_faults_there_are(count, ending):
    with pytest.raises(InvalidInput) as caught:
        score("K9K92 7\nbad\n" * count)
    for each in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert (str(each), len(each.errors)) == (f"{each.errors[0]}{ending}", min(count, 20))


@pytest.mark.parametrize("header", ["", "hand,bid\n"])
@pytest.mark.parametrize("line_end", [" ", ",", "; ", "\t", "", " | ", "\\n"])
def test_several_hands_on_one_line_are_told_to_take_a_line_each(header, line_end):
    [error] = errors_of(header + EXAMPLE.replace("\n", line_end))
    assert "each hand on its own line" in error.message
    assert "header" not in error.message


def test_a_column_of_numbers_is_not_taken_for_another_hand():
    assert "add a header" in errors_of("K9K92 7 23456")[0].message


def test_a_message_never_carries_a_control_character():
    assert errors_of("K9\x1b[2J 7")[0].message.isprintable()


@pytest.mark.slow
def test_the_limits_are_exact():
    assert len(score("22222 0\n" * 1_000_000).hands) == 1_000_000
    assert "1,000,000 hands" in errors_of("22222 0\n" * 1_000_001)[0].message
    assert score(f"22222 {2**53 - 1}").part1 == 2**53 - 1
    assert "too large" in errors_of(f"22222 {2**53 - 1}\n" * 2000)[0].message
    assert score("22222 1".ljust(16 * 2**20, "\n")).part1 == 1
    assert "16 MiB" in errors_of("22222 1".ljust(16 * 2**20 + 1, "\n"))[0].message


def test_invalid_input_can_be_pickled():
    error = InvalidInput(errors_of("K9K92"))
    assert pickle.loads(pickle.dumps(error)).errors == error.errors


clean_lines = st.builds(
    "{} {}{}".format,
    st.text("23456789TJQKA", min_size=5, max_size=5),
    st.text("0123456789", min_size=1, max_size=8),
    st.sampled_from(["\n", "\r\n"]),
)
clean_files = st.lists(clean_lines.map(str.encode), min_size=1, max_size=6).map(b"".join)


@st.composite
def damaged_files(draw):
    data = draw(clean_files)
    at = draw(st.integers(0, len(data)))
    patch = draw(st.binary(max_size=2) | st.sampled_from([b" ", b"\n", b"\r", b"0", b"k", b","]))
    return data[:at] + patch + data[at + draw(st.integers(0, 2)) :]


@given(clean_files)
def test_a_clean_file_takes_the_fast_path(data):
    assert parse_fast(data) is not None


any_files = clean_files | damaged_files() | st.binary()


@given(any_files)
def test_the_two_parsers_agree_on_any_bytes(data):
    assert_parsers_agree(data)


@pytest.mark.slow
@settings(max_examples=1000)
@given(any_files)
def test_the_two_parsers_agree_on_a_thousand_files(data):
    assert_parsers_agree(data)


def assert_parsers_agree(data):
    fast = parse_fast(data)
    try:
        line_by_line = parse_line_by_line(data)
    except InvalidInput:
        assert fast is None
        return
    if fast is not None:
        for column in ("lines", "codes", "bids", "warnings"):
            assert list(getattr(fast, column)) == list(getattr(line_by_line, column))
