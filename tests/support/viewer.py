"""Reads the viewer's pages and sends its forms, without a browser."""

import html
import re


def links_in(page):
    return [html.unescape(href) for href in re.findall(r'href="(/ui/[^"#]*)', page)]


def text_of(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", page.partition("<main")[2])).split())


def origin_of(api):
    return {"Origin": str(api.client.base_url).rstrip("/")}


def change(api, path, status=200, /, **fields):
    """Send a form as the viewer's script does, and return the answer."""
    answer = api.client.post(f"/ui{path}", json=fields, headers=origin_of(api))
    assert answer.status_code == status, answer.text
    return answer.json()
