"""What sessions used of what they were handed, and what they had to fetch for themselves."""
