"""What an agent is handed: sources offer items, one packer fits them to the budget, and text is rendered last."""
