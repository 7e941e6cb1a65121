"""Signing in to the panel without a browser."""

import httpx2


def key_header(link):
    """Exchange the token of a sign-in link for the header that a signed-in browser sends."""
    answer = httpx2.get(link.replace("/?token=", "/key?token="), trust_env=False, verify=False, timeout=60)
    return {"X-Apx-Key": answer.raise_for_status().text}


def get_signed_in(link):
    """Get the page that a sign-in link leads to."""
    return httpx2.get(link.partition("?")[0], headers=key_header(link), trust_env=False, verify=False, timeout=60)
