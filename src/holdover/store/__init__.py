"""The database: schema, migrations, transactions and the job table. SQLite and PostgreSQL differ here alone."""
