"""Shares projects through a team server. It holds both the server's side and a member's machine's."""
