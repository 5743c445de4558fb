import pytest
from hypothesis import given
from hypothesis import strategies as st

from camelcards.checker.number_parser import InvalidNumber, read_number


@pytest.mark.parametrize(
    "text",
    [
        *("250372698", " 250372698\r\n", "+250372698", "250372698.", "0250372698"),
        *("250372698.0", "250372698,00", "250372698.000", "250372698.0f"),
        *("2.50372698E8", "2.50372698e+08", "2,50372698E+08", "2.503726980000e8"),
        *("250372698n", "250372698L", "250372698ULL", "250372698u64", "250372698_usize"),
        *("Part 2: 250372698", "part2=250372698", "Day 07, part 2 250 372 698", "p2: 250372698"),
        *("Part 2 - 250372698", "The answer is 250372698.", "Answer 2: 250372698", "2) 250372698"),
        *("p2 250372698", "Part 2: 250372698 (1.2ms)", "250372698 [took 840 µs]"),
        *('"250372698"', "Ok(250372698)", "np.int64(250372698)", "[1] 250372698", "`250372698`"),
        *("part2-250372698", "day7-part2-250372698", "P2-250372698", "answer-250372698"),
        *("Out[2]: 250372698", "Out[17]:\n250372698", "Out[3]= 250372698", "[12]: 250372698"),
        *("250372698 points", "250,372,698 total winnings.", "250372698 is my answer for part 2"),
        *("250,372,698", "250.372.698", "250 372 698", "250_372_698", "250'372'698"),
        *("25,03,72,698", "2,5037,2698", "250\u202f372\xa0698", "250\u2019372\u2019698"),
        *("250,372,698.000", "250.372.698,000", "250 372 698,0", "Part 2:\n250372698"),
        *("\ufeff250\u200b372698\u200e", "\u202a250372698\u202c", "\x1b[1;32m250372698\x1b[0m"),
        "\uff12\uff15\uff10\uff13\uff17\uff12\uff16\uff19\uff18",
    ],
)
def test_a_number_means_what_it_says(text):
    assert read_number(text) == 250372698


@pytest.mark.parametrize(
    ("text", "number"),
    [("0", 0), ("2", 2), ("Ok(2)", 2), ("-1", -1), ("\u22125", -5), ("6,440", 6440), ("0.000", 0)],
)
def test_small_and_negative_numbers_are_read(text, number):
    assert read_number(text) == number


@pytest.mark.parametrize(
    ("text", "number"),
    [("2.5036484E8", 250364840), ("2.503648E8", 250364800), ("2.5036484e+08", 250364840)],
)
def test_zeros_that_java_and_go_drop_are_no_rounding(text, number):
    assert read_number(text) == number


@pytest.mark.parametrize("text", ["Part 2: -5", "Part 2 -5", "part2--5", "Out[2]: -5", "-5 points"])
def test_a_minus_sign_after_a_label_is_kept(text):
    assert read_number(text) == -5


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("2.5037E8", "rounded"),
        ("2.503727e+08", "rounded: .* your program"),
        ("6.44E+03", "rounded by a spreadsheet"),
        ("2,50373E+08", "rounded by a spreadsheet"),
        ("5.000", "two ways, as 5 or as 5000"),
        ("6440 5905", "two ways"),
        ("1.2.3", "two ways"),
        ("Part 1: 6440 Part 2: 5905", "more than one"),
        ("250\n372", "more than one"),
        ("0x10", "more than one"),
        ("250372698.5", "not a whole number"),
        ("2.503726985E8", "not a whole number"),
        (".5", "not a whole number"),
        ("250 million", "not a whole number"),
        ("250 million points", "not a whole number"),
        ("25 lakh", "not a whole number"),
        ("Out[2]:", "not a whole number"),
        ("250M", "not a whole number"),
        ("Part 2", "not a whole number"),
        ("", "not a whole number"),
        ("9" * 19, "too large"),
        ("9" * 5000, "too long"),
    ],
)
def test_a_number_that_is_not_certain_is_refused_with_the_cause(text, cause):
    with pytest.raises(InvalidNumber, match=cause):
        read_number(text)


@given(st.text("0123456789.,_' eE+-nL:Part()\u0663\xb2", max_size=12))
def test_any_text_is_read_or_refused(text):
    try:
        number = read_number(text)
    except InvalidNumber:
        return
    assert read_number(str(number)) == number
