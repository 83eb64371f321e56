"""The dialects of other programs' specifications. Each validates a request, calls the core and shapes the reply."""
