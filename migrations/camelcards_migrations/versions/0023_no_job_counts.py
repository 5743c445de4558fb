"""Drop the view that stood in for the table `job_counts` of release 1.1.0."""

from alembic import op

revision = "0023"
down_revision = "0022"


def upgrade() -> None:
    op.execute("DROP VIEW job_counts")
