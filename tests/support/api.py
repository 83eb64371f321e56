"""Calls the routes of a sandbox's daemon over HTTP."""

import httpx


class Api:
    """This client starts the daemon. Each call asserts the status of its answer and returns the body."""

    def __init__(self, box, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.client = httpx.Client(base_url=box.start(), trust_env=False, timeout=60, headers=headers)
        self.client.get("/health")  # While the daemon loads its routes, a hook may give up on it and spool.

    def get(self, path, status=200, /, **query):
        return self._answer(self.client.get(path, params=query or None), status)

    def post(self, path, status=200, headers=None, **body):
        return self._answer(self.client.post(path, json=body, headers=headers), status)

    def delete(self, path, status=200):
        return self._answer(self.client.delete(path), status)

    def hook(self, name, status=200, headers=None, **body):
        return self.post(f"/api/hooks/{name}", status, headers, **{"harness": "openclaw", "sessionKey": "k", **body})

    @staticmethod
    def _answer(response, status):
        assert response.status_code == status, response.text
        return response.json() if "json" in response.headers.get("content-type", "") else response.text

    def close(self):
        self.client.close()
