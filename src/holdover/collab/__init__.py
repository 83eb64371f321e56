"""What people and agents leave for each other: tasks, messages and documents, in vaults."""
