"""On PostgreSQL, hands are stored as arrays behind the view `hands`. Both databases get `results`.

It is one transaction, so a kill or a full disk leaves the old table as it was.
"""

import logging

import sqlalchemy as sa
from alembic import op
from alembic.util import CommandError

revision = "0013"
down_revision = "0012"

log = logging.getLogger("camelcards.migrations")

CHUNK_SIZE = 1000
HANDS_IN_A_STEP = 500_000
ARRAYS = {
    "line": sa.Integer,
    "bid": sa.BigInteger,
    "part1_type": sa.SmallInteger,
    "part1_rank": sa.Integer,
    "part2_type": sa.SmallInteger,
    "part2_rank": sa.Integer,
}
TYPE_NAMES = [
    *("high_card", "one_pair", "two_pair", "three_of_a_kind"),
    *("full_house", "four_of_a_kind", "five_of_a_kind"),
]

# All that would break, or silently go, with the table: views, indexes, triggers, policies...
DEPENDENTS = """
SELECT coalesce(
    (SELECT pg_describe_object('pg_class'::regclass, ev_class, 0) FROM pg_rewrite
     WHERE classid = 'pg_rewrite'::regclass AND oid = objid AND rulename = '_RETURN'),
    pg_describe_object(classid, objid, objsubid)
)
FROM pg_depend
WHERE deptype IN ('n', 'a') AND classid <> 'pg_publication_rel'::regclass
    AND (refclassid, refobjid) IN (
        ('pg_class'::regclass, 'hands'::regclass), ('pg_type'::regclass, 'hands'::regtype)
    )
    AND (classid, objid) <> ('pg_class'::regclass, 'ix_hands_job_key_line'::regclass)
    -- Since PostgreSQL 18, NOT NULL is a constraint too.
    AND (classid, objid) NOT IN (SELECT tableoid, oid FROM pg_constraint WHERE contype = 'n')
UNION SELECT 'publication ' || pubname FROM pg_publication_rel
JOIN pg_publication ON pg_publication.oid = prpubid WHERE prrelid = 'hands'::regclass
-- A publication of all tables loses nothing with an empty one, as in a new database.
UNION SELECT 'publication ' || pubname FROM pg_publication_tables
JOIN pg_namespace ON nspname = schemaname
JOIN pg_class ON (relnamespace, relname) = (pg_namespace.oid, tablename)
WHERE pg_class.oid = 'hands'::regclass AND EXISTS (SELECT FROM hands)
UNION SELECT 'column ' || attname FROM pg_attribute
WHERE attrelid = 'hands'::regclass AND attnum > 8 AND NOT attisdropped
UNION SELECT 'row-level security' FROM pg_class WHERE oid = 'hands'::regclass AND relrowsecurity
ORDER BY 1
"""
# The statements that give the new objects the old table's owner, and the view its grants.
OWNER_AND_GRANTS = """
WITH acl AS (
    SELECT '' AS columns, (aclexplode(relacl)).* FROM pg_class WHERE oid = 'hands'::regclass
    UNION ALL SELECT format('(%I)', attname), (aclexplode(attacl)).* FROM pg_attribute
    WHERE attrelid = 'hands'::regclass AND NOT attisdropped
)
SELECT format('ALTER TABLE %s OWNER TO %s', name, relowner::regrole)
FROM pg_class, unnest(ARRAY['hand_chunks', 'hands', 'results']) AS name
WHERE oid = 'hands'::regclass
UNION ALL SELECT format(
    'GRANT %s %s ON %s TO %s %s', privilege_type, columns, name,
    CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
    CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END
)
-- A role that could use the whole table, such as the service's own, can use the new one too.
FROM acl, unnest(ARRAY['hands', 'hand_chunks']) AS name WHERE name = 'hands' OR columns = ''
"""
END_OF_STEP = f"""
SELECT coalesce(
    (SELECT job_key FROM hands WHERE job_key > :after ORDER BY job_key
     OFFSET {HANDS_IN_A_STEP} LIMIT 1),
    (SELECT max(job_key) FROM hands WHERE job_key > :after)
)
"""
CONVERT = f"""
WITH numbered AS (
    SELECT job_key, line, row_number() OVER (PARTITION BY job_key ORDER BY line) AS n
    FROM hands WHERE job_key > :after AND job_key <= :last
), inserted AS (
    INSERT INTO hand_chunks (job_key, first_line, last_line, cards, {", ".join(ARRAYS)})
    SELECT start.job_key, chunk.* FROM numbered AS start, LATERAL (
        SELECT min(line), max(line), string_agg(cards, ' '),
            CASE WHEN max(line) - min(line) >= count(*) THEN array_agg(line) END,
            {", ".join(f"array_agg({name})" for name in ARRAYS if name != "line")}
        FROM (
            SELECT * FROM hands WHERE job_key = start.job_key AND line >= start.line
            ORDER BY line LIMIT {CHUNK_SIZE}
        ) AS in_order
    ) AS chunk
    WHERE start.n % {CHUNK_SIZE} = 1
    RETURNING cardinality(bid) AS size
)
SELECT sum(size) FROM inserted
"""
# LATERAL lets the planner flatten the view, so that a join on job_key uses the index.
HANDS = """
CREATE VIEW hands AS
SELECT job_key, hand.line, hand.cards::varchar(5) AS cards, hand.bid,
    hand.part1_type, hand.part1_rank, hand.part2_type, hand.part2_rank
FROM hand_chunks, LATERAL (
    SELECT unnest(coalesce(line, ARRAY(SELECT generate_series(first_line, last_line)))) AS line,
        unnest(string_to_array(cards, ' ')) AS cards, unnest(bid) AS bid,
        unnest(part1_type) AS part1_type, unnest(part1_rank) AS part1_rank,
        unnest(part2_type) AS part2_type, unnest(part2_rank) AS part2_rank
) AS hand
"""
# SQLite stores a UUID without its dashes.
DASHED_ID = " || '-' || ".join(
    f"substr(jobs.id, {start}, {length})"
    for start, length in ((1, 8), (9, 4), (13, 4), (17, 4), (21, 12))
)


def upgrade() -> None:
    if op.get_bind().dialect.name == "sqlite":
        _create_results(DASHED_ID)
        return
    op.execute("LOCK TABLE hands")
    _refuse_if_depended_on()
    owner_and_grants = op.get_bind().scalars(sa.text(OWNER_AND_GRANTS)).all()
    _create_chunks()
    _convert()
    op.drop_table("hands")
    op.execute(HANDS)
    _create_results("jobs.id")
    for statement in owner_and_grants:
        op.get_bind().exec_driver_sql(statement, execution_options={"no_parameters": True})
    op.execute("ANALYZE hand_chunks (job_key, first_line, last_line)")


def _refuse_if_depended_on() -> None:
    if names := op.get_bind().scalars(sa.text(DEPENDENTS)).all():
        raise CommandError(
            f"the table hands has to become a view, but these depend on it: {'; '.join(names)}."
            " Nothing was changed. Save their definitions (pg_dump --schema-only), drop them, and"
            " migrate again. Views can then be created as they were. An index or a publication"
            " needs a table: use hand_chunks, or a materialized view of hands."
        )


def _create_chunks() -> None:
    op.create_table(
        "hand_chunks",
        sa.Column("job_key", sa.BigInteger, nullable=False),
        sa.Column("first_line", sa.Integer, nullable=False),
        sa.Column("last_line", sa.Integer, nullable=False),
        sa.Column("cards", sa.Text, nullable=False),
        *(
            sa.Column(name, sa.ARRAY(kind), nullable=name == "line")
            for name, kind in ARRAYS.items()
        ),
        sa.Index("ix_hand_chunks_job_key_first_line", "job_key", "first_line"),
    )
    # The default compression, pglz, costs more than rows did. Without lz4, nothing is compressed.
    methods = "SELECT enumvals FROM pg_settings WHERE name = 'default_toast_compression'"
    has_lz4 = "lz4" in (op.get_bind().scalar(sa.text(methods)) or ())
    for name in ("cards", *ARRAYS):
        # Cards and line numbers have no repeats for lz4 to find.
        compress = has_lz4 and name not in ("cards", "line")
        storage = "COMPRESSION lz4" if compress else "STORAGE EXTERNAL"
        # Without statistics: ANALYZE would unpack and sort thousands of arrays for nothing.
        op.execute(
            f"ALTER TABLE hand_chunks ALTER {name} SET {storage}, ALTER {name} SET STATISTICS 0"
        )


def _convert() -> None:
    connection, after, done = op.get_bind(), -(2**63), 0
    total = connection.scalar(sa.text("SELECT count(*) FROM hands"))
    while (last := connection.scalar(sa.text(END_OF_STEP), {"after": after})) is not None:
        done += connection.scalar(sa.text(CONVERT), {"after": after, "last": last})
        log.info("Converted %s of %s hands", f"{done:,}", f"{total:,}")
        after = last
    if done != total:
        raise CommandError(f"{done:,} of {total:,} hands were converted. Nothing was changed.")


def _create_results(job_id: str) -> None:
    def part(name: str) -> str:
        cases = " ".join(f"WHEN {number} THEN '{kind}'" for number, kind in enumerate(TYPE_NAMES))
        return (
            f"CASE {name}_type {cases} END AS {name}_type, {name}_rank,"
            f" bid * {name}_rank AS {name}_winnings"
        )

    # To SQLite, CROSS JOIN means that jobs are filtered before their hands are read.
    op.execute(
        f"CREATE VIEW results AS SELECT line, cards, bid, {part('part1')}, {part('part2')},"
        f" {job_id} AS job_id, jobs.name AS job_name, projects.name AS project"
        " FROM projects JOIN jobs ON jobs.project_key = projects.key CROSS JOIN hands"
        " WHERE hands.job_key = jobs.key"
    )
