"""Boards may reset, freeze and be joined. Standings can be searched, and claims pardoned."""

import unicodedata
from uuid import uuid4

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

KEY = sa.BigInteger().with_variant(sa.Integer, "sqlite")
_PLAINER = str.maketrans("\u2018\u2019\u02bc`\u201c\u201d\u2010\u2013øłđħ\u0131", "''''\"\"--oldhi")


def searchable(text: str) -> str:
    """Without case, accents, curly quotes or doubled spaces."""
    apart = unicodedata.normalize("NFKD", text.replace("\xb4", "'")).casefold()
    bare = "".join(each for each in apart if not unicodedata.combining(each))
    return " ".join(bare.translate(_PLAINER).split())


def upgrade() -> None:
    _boards()
    _standings()
    _claims()


def _boards() -> None:
    for column in (
        sa.Column("reset", sa.String(16)),
        sa.Column("time_zone", sa.String(64)),
        sa.Column("freezes_at", sa.DateTime(timezone=True)),
        sa.Column("joining", sa.Boolean),
        sa.Column("join_code", sa.String(16)),
        sa.Column("version", sa.BigInteger, nullable=False, server_default="0"),
    ):
        op.add_column("boards", column)
    op.create_index("ix_boards_join_code", "boards", ["join_code"], unique=True)
    op.execute("UPDATE boards SET time_zone = 'UTC' WHERE kind = 'winnings'")
    op.execute("UPDATE boards SET joining = false WHERE kind = 'race'")
    op.create_table(
        "periods",
        sa.Column(
            "board_key", KEY, sa.ForeignKey("boards.key", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("period", sa.BigInteger, primary_key=True),
        sa.Column("player_count", sa.Integer, nullable=False),
    )


def _standings() -> None:
    op.add_column("standings", sa.Column("search_name", sa.Text))
    names = op.get_bind().execute(sa.text("SELECT DISTINCT job_key, player FROM standings"))
    if rows := [{"key": key, "name": searchable(player)} for key, player in names]:
        fill = sa.text("UPDATE standings SET search_name = :name WHERE job_key = :key")
        op.get_bind().execute(fill, rows)
    op.drop_index("ix_standings_order", "standings")
    with op.batch_alter_table("standings") as standings:
        standings.add_column(sa.Column("period", sa.BigInteger, nullable=False, server_default="0"))
        standings.alter_column("search_name", existing_type=sa.Text, nullable=False)
        standings.drop_constraint("uq_standings_board_key_player_part")
        standings.create_unique_constraint(
            "uq_standings_board_key_player_period_part", ["board_key", "player", "period", "part"]
        )
    order = ["board_key", "period", "part", "result", "reached_at_microseconds", "job_key"]
    op.create_index("ix_standings_order", "standings", order)


def _claims() -> None:
    op.add_column("claims", sa.Column("id", sa.Uuid))
    keys = op.get_bind().scalars(sa.text("SELECT key FROM claims"))
    if rows := [{"key": key, "id": uuid4()} for key in keys]:
        fill = sa.text("UPDATE claims SET id = :id WHERE key = :key")
        op.get_bind().execute(fill.bindparams(sa.bindparam("id", type_=sa.Uuid)), rows)
    with op.batch_alter_table("claims") as claims:
        claims.alter_column("id", existing_type=sa.Uuid, nullable=False)
        claims.add_column(sa.Column("mistakes", sa.JSON))
        claims.add_column(
            sa.Column("pardoned", sa.Boolean, nullable=False, server_default=sa.false())
        )
    op.create_index("ix_claims_id", "claims", ["id"], unique=True)
