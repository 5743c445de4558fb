"""What the tables share."""

from sqlalchemy import BigInteger, Column, Index, MetaData, TextClause

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "ck": "ck_%(table_name)s_%(constraint_name)s",
    }
)


def partial_index(name: str, *columns: str, where: TextClause) -> Index:
    return Index(name, *columns, postgresql_where=where, sqlite_where=where)


def project_key() -> Column[int]:
    """No foreign key: checking it would lock one row for every job."""
    return Column("project_key", BigInteger, nullable=False, server_default="1")
