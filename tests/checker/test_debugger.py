import re
from dataclasses import asdict
from itertools import accumulate, count
from statistics import median

import pytest

from camelcards import generate
from camelcards.checker.debug import debug
from camelcards.checker.debug.trials import MAX_RUNS, ProgramRun
from camelcards.checker.mistakes import catalogue
from tests.support.buggy import Solver, fewest_hands_to_fail

INPUT = generate(300, seed=7)
INPUT_HINT = "The input arrives so."
RIGHT, BUGGY = Solver(2), Solver(2, "aabbJ_as_three_of_a_kind")


def diagnose(program, part=2, text=INPUT):
    found = debug(text.encode(), part, lambda content: program(content.decode()), INPUT_HINT)
    assert str(Solver(part).total(text)) not in str(asdict(found) | {"runs": None})
    return found


def printing(solver):
    return lambda text: ProgramRun(str(solver.total(text)))


def test_buggy_solvers_reach_their_smallest_input_in_few_runs():
    runs = []
    for part in (1, 2):
        for mistake in catalogue(part)[::60]:
            solver = Solver(part, mistake.id)
            found = diagnose(printing(solver), part)
            assert found.correct == (solver.total(INPUT) == Solver(part).total(INPUT))
            if not found.correct:
                assert found.input.count("\n") == fewest_hands_to_fail(solver, INPUT), mistake.id
                assert found.got == solver.total(found.input)
                assert found.expected == Solver(part).total(found.input) != found.got
                runs.append(found.runs)
    assert median(runs) <= 40


def test_the_message_gives_the_rule_and_the_catalogues_advice():
    found = diagnose(printing(BUGGY))
    assert found.message.startswith(
        f"On these two hands your program prints {found.got}, and the answer is {found.expected},"
    )
    assert "5KK5J beats 55QQQ: each is a full house" in found.message
    assert "Likely cause: Your program counts two pair with one joker" in found.message


OUTPUTS = [
    "{one}\n{two}",
    "({one}, {two})",
    "part1-{one}\npart2-{two}",
    "mean: NaN\nPart 1: {one}\nPart 2: {two}",
    "Part 1: {one:,}\nPart 2: {two:,}\nTook {clock} ms",
    "Total winnings: {one}\nNew total winnings: {two}",
    "Total: {one}\nWith jokers: {two}\nExample answer: 5905",
    "Answer: {one}\nAnswer: {two}",
    "Part two\n{two}n\nPart one\n{one}n",
    "Day 7 of 2023: {hands} hands\n{rows}\ntotal {one}\n{rows}\ntotal {two}\n{clock}",
    "Part 1: 6440\nPart 2: 5905\nPart 1: {one} ({clock}us)\nPart 2: {two} (0.{clock}s)",
    '{{"p1": {one}.0, "p2": {two}.0, "elapsed": {clock}}}',
    "\x1b[32m{one}\x1b[0m \x1b[32m{two}\x1b[0m 11 13",
]


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize(
    ("part", "bug"),
    [
        (1, "ties_as_poker"),
        (2, "joker_ties_as_jack"),
        (2, "other_parts_total"),
        (1, None),
        (2, None),
    ],
)
def test_other_numbers_neither_hide_a_bug_nor_invent_one(output, part, bug):
    clock, solvers = count(1234, 77), {1: Solver(1), 2: Solver(2)}
    solvers[part] = Solver(part, *filter(None, [bug]))

    def program(text):
        rows = [f"{line} {rank * 11}" for rank, line in enumerate(text.splitlines(), 1)]
        one, two = (solver.total(text) for solver in solvers.values())
        values = {"hands": len(rows), "rows": "\n".join(rows), "clock": next(clock)}
        return ProgramRun(output.format(one=one, two=two, **values))

    found = diagnose(program, part, generate(60, seed=3))
    assert found.correct == (bug is None)
    if bug:
        assert (found.input.count("\n"), found.got) == (2, solvers[part].total(found.input))


def test_a_bug_that_needs_many_hands_is_shrunk_within_the_budget():
    found = diagnose(lambda text: ProgramRun(str(Solver(2).total(text) % 2**20)))
    assert found.input.count("\n") < 150
    assert found.runs <= MAX_RUNS + 2
    assert "overflows" in found.message


@pytest.mark.parametrize("form", ["{}", "{:,}", "{:_}", "{}n"])
def test_a_crash_is_shrunk_and_its_stderr_hides_the_answer(form):
    def program(text):
        if "JJJJJ" in text:
            return ProgramRun("", f"IndexError after {form.format(Solver(2).total(INPUT))}", 1)
        return ProgramRun(str(Solver(2).total(text)))

    found = diagnose(program)
    assert (found.input, found.expected, found.got) == ("JJJJJ 3\n", 3, None)
    assert "IndexError after ..." in found.message


@pytest.mark.parametrize("trace", ["{error}\n{frames}Node.js v20", "Traceback:\n{frames}{error}"])
def test_a_long_stack_trace_does_not_hide_its_error(trace):
    errors = trace.format(error="TypeError: no cards", frames="    at sort\n      ^^^\n" * 30)
    found = diagnose(lambda text: ProgramRun("", errors, 1) if "JJJJJ" in text else ProgramRun("1"))
    assert "TypeError: no cards" in found.message
    assert "^" not in found.message


@pytest.mark.parametrize("ending", ["", "\nsum {}"])
def test_a_running_sum_is_not_taken_for_the_total(ending):
    def program(text):
        bids = (int(bid) for _, bid in Solver(1).ranking(text))
        sums = list(accumulate(rank * bid for rank, bid in enumerate(bids, 2)))
        return ProgramRun("\n".join(f"so far {each}" for each in sums) + ending.format(sums[-1]))

    found = diagnose(program, part=1)
    assert (found.input.count("\n"), found.expected, found.got) == (1, 3, 6)


def test_a_fixed_number_of_hands_is_not_passed_off_as_the_bug():
    def program(text):
        bids = [int(bid) for _, bid in BUGGY.ranking(text)]
        return ProgramRun(str(sum((300 - index) * bid for index, bid in enumerate(bids[::-1]))))

    found = diagnose(program)
    assert (found.correct, found.input) == (False, None)
    assert "how many hands" in found.message
    assert "two pair with one joker" in found.message


def careless(content, solver=RIGHT):
    """Read lines that are a hand in capitals, a space and a bid, and crash on any other."""
    lines = content.removesuffix(b"\n").split(b"\n")
    if not all(re.fullmatch(rb"[2-9TJQKA]{5} \d+", line) for line in lines):
        return ProgramRun("", "ValueError", 1)
    return ProgramRun(str(solver.total(content.decode())))


@pytest.mark.parametrize("solver", [RIGHT, BUGGY], ids=["right", "buggy too"])
@pytest.mark.parametrize(
    ("content", "quirks"),
    [
        (f"{INPUT}\n".encode(), "a blank line"),
        (INPUT.replace("\n", "\n\n", 1).encode(), "a blank line"),
        (INPUT.encode("utf-8-sig"), "the byte order mark[^,]*,[^,]*"),
        (INPUT.encode("utf-16"), "the byte order mark.*, and its encoding, which is not UTF-8"),
        (INPUT.replace("\n", "\r\n").encode(), "the carriage return[^,]*"),
        (INPUT.lower().encode(), "cards in lower case"),
        (f"hand bid\n{INPUT}".encode(), "the heading[^,]*"),
        (f"hand,bid\n{INPUT}".replace(" ", ",").encode(), "the heading[^,]*, and lines .* bid"),
        (f"```\n{INPUT}```\n".encode(), "the heading[^,]*, and lines .* bid"),
    ],
    ids=["blank end", "gap", "mark", "UTF-16", "CRLF", "lower case", "heading", "CSV", "fence"],
)
def test_what_trips_a_program_in_the_users_own_file_is_named(content, quirks, solver):
    found = debug(content, 2, lambda content: careless(content, solver))
    assert not found.correct
    assert re.search(rf"in your file: {quirks}\. It does not", found.message)


@pytest.mark.parametrize(
    ("text", "misread", "quirk"),
    [
        (
            INPUT.lower(),
            lambda text: text.upper().replace("J", "Q" if "j" in text else "J"),
            "case",
        ),
        (INPUT.strip(), lambda text: text + "0" * (text[-1] != "\n"), "no line break"),
    ],
    ids=["lower case", "no final line break"],
)
def test_a_misread_file_is_shrunk_and_its_quirk_named(text, misread, quirk):
    found = debug(text.encode(), 2, lambda each: printing(RIGHT)(misread(each.decode())))
    assert found.got == RIGHT.total(misread(found.input)) != found.expected
    assert len(found.input.splitlines()) <= 2
    assert f"{quirk}. It does not" in found.message


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("solver", [RIGHT, BUGGY], ids=["right", "buggy"])
def test_every_input_keeps_the_files_form(solver, encoding):
    rows = (f"{bid};Zoë;{cards}\r\n" for cards, bid in map(str.split, INPUT.lower().splitlines()))
    content, seen = f"bid;name;hand\r\n{''.join(rows)}\r\n".encode(encoding), []

    def program(content):
        seen.append(content)
        lines = content.decode(encoding, "replace").split("\r\n")[1:-2]
        if not lines or not all(re.fullmatch(r"\d+;Zoë;[2-9tjqka]{5}", each) for each in lines):
            return ProgramRun("", "ValueError", 1)
        return printing(solver)("\n".join(f"{e[-5:]} {e[:-10]}" for e in lines).upper())

    found = debug(content, 2, program)
    assert (seen[0], found.correct) == (content, solver is RIGHT)
    if solver is BUGGY:
        assert found.input == "bid;name;hand\r\n3;Zoë;55qqq\r\n5;Zoë;5kk5j\r\n\r\n"


@pytest.mark.parametrize(("hands", "shown"), [("KK2K2 5\n", 0), (INPUT, 2)], ids=["one", "many"])
def test_every_input_keeps_the_files_closing_code_fence(hands, shown):
    def program(content):
        fenced = re.fullmatch(r"```\n([^`]+)```\n", content.decode())
        return printing(BUGGY)(fenced[1]) if fenced else ProgramRun("", "ValueError", 1)

    found = debug(f"```\n{hands}```\n".encode(), 2, program)
    assert len((found.input or "").splitlines()[1:-1]) == shown


@pytest.mark.parametrize(
    "output",
    [
        "subtotal: {right}\nAnswer: {wrong}",
        "Total: {right}\nThe answer is {wrong}",
        "Part 2 subtotal: {right}\nTotal: {wrong}",
        "{right}\n1\n2\n3\nAnswer: {wrong}000",
    ],
)
def test_a_right_number_above_a_wrong_answer_is_not_accepted(output):
    def program(text):
        return ProgramRun(output.format(right=RIGHT.total(text), wrong=RIGHT.total(text) + 1))

    assert not diagnose(program).correct


@pytest.mark.parametrize(
    "output", ["NaN", "Part 1: NaN", "{hands} hands\n-nan", "NaN\n{two}", "p1 NaN\np2 {two}0"]
)
def test_nan_is_shown_and_no_other_number_is_judged(output):
    def program(text):
        return ProgramRun(output.format(hands=text.count("\n"), two=Solver(2).total(text)))

    found = diagnose(program, part=1)
    assert (found.correct, found.input, found.got) == (False, None, None)
    assert "NaN means" in found.message
    assert INPUT_HINT not in found.message


@pytest.mark.parametrize(
    ("is_nan", "said"),
    [(lambda text: text.endswith("\n"), "line break"), (lambda text: "JJJJJ" in text, "one hand")],
)
def test_nan_is_traced_to_its_cause(is_nan, said):
    found = diagnose(lambda text: ProgramRun("Part 2: " + ("NaN" if is_nan(text) else "1")))
    assert "    Part 2: NaN" in found.message
    assert said in found.message


@pytest.mark.parametrize(
    ("run", "cause"),
    [
        (ProgramRun("", "AssertionError", 1), "its own assertions"),
        (ProgramRun("", "day7.c:9: main: Assertion `n == 5' failed.", -6), "its own assertions"),
        (ProgramRun("Cannot open the file", "", 1), INPUT_HINT),
        (ProgramRun("Total: undefined"), INPUT_HINT),
    ],
)
def test_a_program_that_never_gives_a_total_is_quoted(run, cause):
    message = diagnose(lambda text: run).message
    assert f"    {run.output or run.errors}" in message
    assert cause in message.split("\n\n")[-1]


@pytest.mark.parametrize("prints_its_test", [False, True])
def test_another_files_total_is_not_judged(prints_its_test):
    example = generate(5, seed=1)

    def program(text):
        output = f"Part 2: {Solver(2).total(text)}\n" * prints_its_test
        if text != example:
            return ProgramRun(output, "AssertionError", 1)
        return ProgramRun(f"{output}Part 2: {Solver(2).total(INPUT)}")

    found = diagnose(program, text=example)
    assert (found.correct, found.input) == (False, None)
    assert "cannot tell" in found.message


def test_an_input_that_is_already_smallest_keeps_its_answer_hidden():
    found = diagnose(printing(BUGGY), text="J2828 3\nJ2955 5\n")
    assert (found.input, found.expected, found.got) == ("J2828 4\nJ2955 9\n", 17, 22)


def test_a_hand_of_digits_is_not_taken_for_the_total():
    found = diagnose(ProgramRun, text=generate(40, seed=7))
    assert "no number that could be a total" in found.message


CHANGING = count(10**7)


@pytest.mark.parametrize(
    ("program", "message"),
    [
        (lambda text: ProgramRun("done"), "no number"),
        (ProgramRun, "no number that could be a total"),
        (lambda text: ProgramRun("", "SyntaxError", 1), "every input"),
        (
            lambda text: ProgramRun(f"{Solver(2).total(INPUT)}\n{next(CHANGING)} ns"),
            "ignore the input",
        ),
        (lambda text: ProgramRun(str(next(CHANGING))), "differently each time"),
        (lambda text: ProgramRun(f"{Solver(2).total(text):g}"), "rounded"),
    ],
)
def test_a_program_with_no_total_to_follow_gets_a_plain_message(program, message):
    found = diagnose(program)
    assert (found.correct, found.input) == (False, None)
    assert message in found.message
