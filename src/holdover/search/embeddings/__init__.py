"""Embeddings. The model runs in a worker process, so its memory goes back to the system when that ends."""
