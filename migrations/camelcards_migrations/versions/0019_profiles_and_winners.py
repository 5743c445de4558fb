"""Players' profiles and bans, rank counts, and final standings."""

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    pass
