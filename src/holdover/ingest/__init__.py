"""Takes in what arrives by hook, route or replay: records it, catches up on transcripts, and answers.

`pipeline.py` puts the steps in order. `connector_session.py` leads the routes' calls through the same steps.
"""
