"""Alembic migrations. They are only ever added; revisions are four digits, in order."""
