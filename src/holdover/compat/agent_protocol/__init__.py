"""The agent session protocol. `operations` lists what its tools and its routes do."""
