import pytest

from camelcards.jobs.browsing import browse_batches, browse_jobs, recent_work
from camelcards.schemas.filters import Filters
from camelcards.schemas.jobs import Batch
from camelcards.service.submit import Input
from tests.support.direct import call, submit, submit_job
from tests.support.samples import EXAMPLE


def send_batch(runtime, *names):
    return submit(runtime, Batch, [Input(EXAMPLE.encode(), name) for name in names])


@pytest.mark.parametrize(
    ("browse", "field", "name"),
    [(browse_jobs, "name", "Ädä {}"), (browse_batches, "first_name", "first {}")],
)
def test_paging_backwards_gives_the_same_pages_as_paging_forwards(runtime, browse, field, name):
    for n in range(5):
        send_batch(runtime, f"first {n}", f"Ädä {n}")
        send_batch(runtime, "other")
    cursor, seen = "", []
    for direction in ("next", "next", "previous", "previous", "previous"):
        leaf = call(runtime, browse, Filters(name="äDÄ"), 2, cursor)
        seen.append([getattr(item, field) for item in leaf.items])
        cursor = getattr(leaf, direction)
    pages = [(4, 3), (2, 1), (0,), (2, 1), (4, 3)]
    assert (seen, cursor) == ([[name.format(n) for n in page] for page in pages], None)


def test_recent_work_is_jobs_and_batches_in_the_order_sent(runtime):
    submit_job(runtime, EXAMPLE)
    job, batch = submit_job(runtime, EXAMPLE), send_batch(runtime, "a", "b", "c", "d")
    newest = submit_job(runtime, EXAMPLE)
    assert call(runtime, recent_work, 3) == [newest, (batch, "a"), job]
