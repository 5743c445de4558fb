"""The disk that a job takes, the time of a scan in SQL, and the memory for the largest input."""

from benchmarks import inputs, load
from benchmarks.common import MODES, report, seconds, warmed_up

_LARGEST_HANDS = 1_000_000
_POSTGRESQL_BYTES = """SELECT sum(pg_total_relation_size(oid)) FROM pg_class
                       WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace"""
_SQLITE_BYTES = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"


def measure(size: int = 2000) -> None:
    """Store SIZE jobs, and then one of a million hands."""
    for mode, new_stack in MODES.items():
        with new_stack() as stack:
            warmed_up(stack)
            used = _SQLITE_BYTES if stack.database.is_sqlite else _POSTGRESQL_BYTES
            [[before]] = stack.sql(used)
            load.seconds_to_score(stack, load.batches(stack.key, inputs.realistic(size)), senders=1)
            [[after]] = stack.sql(used)
            report(f"Disk for a job, {mode}", f"{(after - before) / size / 1000:.0f} KB")
            scan = seconds(stack.sql, "SELECT sum(bid * part2_rank) FROM hands")
            report(f"  a SQL scan of {1000 * size:,} hands", f"{scan:.2f} s")
            assert stack.client.submit(inputs.large(_LARGEST_HANDS), wait=600).answers
            peak = f"{stack.peak_megabytes():.0f} MB"
            report(f"  the largest process, after {_LARGEST_HANDS:,} hands", peak)
