"""One search over memories, turns and tool calls: keywords and embeddings together."""
