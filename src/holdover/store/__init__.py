"""The database: schema, migrations, transactions and the job table. SQLite and PostgreSQL differ here alone."""

# Its table must be in the metadata before a database is made from that.
from holdover.store import audit as audit
