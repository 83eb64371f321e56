"""Holds the database: its schema, migrations, transactions and jobs. Only here do SQLite and PostgreSQL differ."""
