"""What is handed to an agent, and within what budget."""
