"""The database: schema, migrations, transactions and the job table. What is particular to SQLite is here alone."""
