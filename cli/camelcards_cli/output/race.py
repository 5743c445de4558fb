"""Print a race as its player sees it."""

from datetime import datetime, timedelta

from camelcards.client import OwnVerdict, Play
from camelcards.infra.clock import now
from camelcards_cli.output.terminal import print_paragraphs, printable

_RULES = (
    "Each line of your input is a hand of five cards and its bid. Order the hands by type (high"
    " card, one pair, two pair, three of a kind, full house, four of a kind, five of a kind), and"
    " within a type by the first card that differs (23456789TJQKA). The weakest has rank 1. Your"
    " answer is the sum of rank times bid. In part 2, J stands in for whichever card makes the best"
    " type, but is the weakest card in a tie."
)
_NEXT_STEPS = """
Your input:  camelcards play LINK --input > input.txt
An answer:   camelcards play LINK --part {part} --answer NUMBER"""


def print_play(play: Play) -> None:
    place = f" Place: {play.rank} of {play.board.player_count}." if play.rank else ""
    print(printable(f"{play.board.title}: {play.player}"))
    print(f"{_timing(play)} Stars: {play.stars} of 2.{place * bool(play.stars)}")
    for progress in play.parts:
        left = f"wrong claims left: {progress.wrong_left}"
        print(f"Part {progress.part}: {'star won' if progress.star else left}")
        for claim in reversed(play.claims):
            if claim.part == progress.part:
                outcome = "right" if claim.correct else "pardoned" if claim.pardoned else "wrong"
                hint = claim.remark or next(iter(claim.explanations), "")
                print(f"  {claim.answer}  {outcome}  {hint}".rstrip())
    if not play.claims:
        print()
        print_paragraphs(_RULES)
    if unsolved := [each.part for each in play.parts if not each.star]:
        print(_NEXT_STEPS.format(part=unsolved[0]))


def print_verdict(verdict: OwnVerdict, part: int) -> None:
    if verdict.correct:
        print(f"Right. Stars: {verdict.stars} of 2.")
        return
    again = " You had tried that number, so it cost nothing more." * verdict.repeated
    hints = [verdict.remark] if verdict.remark else verdict.explanations or []
    later = ["A hint may follow: see `camelcards play LINK`."] * verdict.pending
    print_paragraphs(
        f"Wrong.{again} Wrong claims left in part {part}: {verdict.wrong_left}.", *hints or later
    )


def _timing(play: Play) -> str:
    board = play.board
    if board.opens_at and now() < board.opens_at:
        return f"Opens in {_time_until(board.opens_at)}."
    if board.closes_at and now() >= board.closes_at:
        return "Closed."
    frozen = " The board is frozen." * bool(board.freezes_at and board.freezes_at <= now())
    return (f"Closes in {_time_until(board.closes_at)}." if board.closes_at else "Open.") + frozen


def _time_until(moment: datetime) -> timedelta:
    return timedelta(seconds=int((moment - now()).total_seconds()))
