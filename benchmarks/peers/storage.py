"""The table, the SQL and the scoring that both peers use."""

import numpy as np
from pydantic import BaseModel

from camelcards.scoring.parser import parse_input
from camelcards.scoring.scores import RankedHands

SCHEMA = """
    CREATE TABLE jobs (
        key bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
        name text,
        input bytea NOT NULL,
        created_at timestamptz NOT NULL DEFAULT now(),
        finished_at timestamptz,
        part1 bigint,
        part2 bigint,
        ranks bytea
    )"""
INSERT = """INSERT INTO jobs (name, input)
            SELECT * FROM unnest(%b::text[], %b::bytea[]) RETURNING key"""
READ = "SELECT input FROM jobs WHERE key = %s"
FINISH = "UPDATE jobs SET finished_at = now(), part1 = %s, part2 = %s, ranks = %b WHERE key = %s"


class Input(BaseModel):
    name: str
    input: bytes


class Batch(BaseModel):
    inputs: list[Input]


def columns(inputs: list[Input]) -> tuple[list[str], list[bytes]]:
    """Return the parameters of `INSERT`."""
    return [each.name for each in inputs], [each.input for each in inputs]


def results(content: bytes) -> tuple[int, int, bytes]:
    """Return both totals, and the ranks of both parts packed together."""
    hands = RankedHands(parse_input(content))
    ranks = np.array([hands.part1.ranks(), hands.part2.ranks()], np.int32)
    return hands.part1.total, hands.part2.total, ranks.tobytes()
