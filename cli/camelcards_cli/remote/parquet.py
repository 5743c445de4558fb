"""Turn an export's CSV into Parquet, a row group at a time."""

from collections.abc import Iterator
from typing import BinaryIO

import pyarrow as pa
from pyarrow import csv, parquet

_BYTES_IN_A_GROUP = 8 * 1024 * 1024
_TIMES = ("created_at", "started_at", "finished_at")
_NUMBERS = (
    *("attempts", "hand_count", "answers_part1", "answers_part2", "line", "bid"),
    *("part1_rank", "part1_winnings", "part2_rank", "part2_winnings"),
)
_TYPES = dict.fromkeys(_TIMES, pa.timestamp("us", "UTC")) | dict.fromkeys(_NUMBERS, pa.int64())


def write_parquet(chunks: Iterator[bytes], file: BinaryIO) -> None:
    groups = _whole_rows(chunks)
    heading, _, rows = next(groups).partition(b"\r\n")
    # No type inference: cards such as 23456 are text, and so is a job named NA.
    schema = pa.schema(
        (name, _TYPES.get(name, pa.string())) for name in heading.decode().split(",")
    )
    options = csv.ConvertOptions(column_types=schema, null_values=[""], strings_can_be_null=True)
    with parquet.ParquetWriter(file, schema) as writer:
        while rows:
            text = pa.BufferReader(heading + b"\r\n" + rows)
            writer.write_table(csv.read_csv(text, convert_options=options))
            rows = next(groups, b"")


def _whole_rows(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Regroup the chunks at line breaks, which is safe because no cell contains one."""
    buffer = bytearray()
    for chunk in chunks:
        buffer += chunk
        if len(buffer) >= _BYTES_IN_A_GROUP:
            end = buffer.rfind(b"\n") + 1
            yield bytes(buffer[:end])
            del buffer[:end]
    yield bytes(buffer)
