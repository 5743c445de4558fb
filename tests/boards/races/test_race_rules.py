from datetime import UTC, datetime, timedelta
from itertools import takewhile

from hypothesis import given
from hypothesis import strategies as st

from camelcards.boards.races.rules import CountedClaim, progress_of

START = datetime(2030, 1, 1, tzinfo=UTC)
histories = st.lists(st.tuples(st.integers(1, 2), st.booleans(), st.booleans())).map(
    lambda sent: [
        CountedClaim(part, correct, START + timedelta(0, n), pardoned and not correct)
        for n, (part, correct, pardoned) in enumerate(sent)
    ]
)


@given(histories)
def test_the_first_right_claim_wins_and_only_unpardoned_wrong_ones_before_it_count(claims):
    stars, wrong = progress_of(claims)
    for part in (1, 2):
        its = [claim for claim in claims if claim.part == part]
        assert stars.get(part) == next((claim.received_at for claim in its if claim.correct), None)
        before = takewhile(lambda claim: not claim.correct, its)
        assert wrong[part] == sum(not claim.pardoned for claim in before)


@given(histories)
def test_a_pardoned_claim_has_no_effect(claims):
    assert progress_of(claims) == progress_of(claim for claim in claims if not claim.pardoned)


@given(histories, st.randoms())
def test_only_the_order_of_receipt_matters(claims, rng):
    assert progress_of(rng.sample(claims, len(claims))) == progress_of(claims)


@given(st.integers(1, 5), st.randoms())
def test_wrong_claims_of_the_same_moment_as_the_star_came_before_it(count, rng):
    claims = [CountedClaim(1, False, START)] * count + [CountedClaim(1, True, START)]
    assert progress_of(rng.sample(claims, len(claims))).wrong[1] == count


@given(histories, st.integers(0, 20))
def test_a_later_claim_never_changes_a_star(claims, earlier):
    assert progress_of(claims[:earlier]).stars.items() <= progress_of(claims).stars.items()
