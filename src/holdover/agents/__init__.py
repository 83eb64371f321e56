"""Who asks and what they may do; and what agents and people leave for each other: tasks, messages and documents."""
