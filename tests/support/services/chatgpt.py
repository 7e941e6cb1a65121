"""Sign in with ChatGPT, and what a plan's token may be used for."""

import base64
import hashlib
import json
import secrets
import time
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.support.services.refusals import RefusalError, refuse_if

CLIENT_ID = "oaiapp_apx"
PLAN_SCOPE = "chatgpt.tokens.use.direct"


class ChatGptAccounts:
    def __init__(self):
        self.issued = []
        """Every token that was ever handed out."""
        self.renewals = self.refusals = 0
        self.lifetime = 3600
        self.before_renewal = lambda: None
        self._codes, self._access_tokens, self._refresh_tokens = {}, set(), set()

    def authorize(self, url, *, shares_plan=True):
        """Do what the owner does in a browser, and return the address that it ends on."""
        assert url.startswith("https://auth.openai.com/api/accounts/authorize?")
        asked = dict(parse_qsl(urlsplit(url).query))
        assert asked["client_id"] in ("dynamic_agent_client", CLIENT_ID)
        if not shares_plan:
            asked["scope"] = asked["scope"].replace(PLAN_SCOPE, "")
        code = secrets.token_hex()
        self._codes[code] = asked
        return f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state'], 'client_id': CLIENT_ID})}"

    def expire(self):
        self._access_tokens.clear()

    def revoke(self):
        self.expire()
        self._refresh_tokens.clear()

    def grant(self, form):
        refuse_if(form["client_id"] != CLIENT_ID, "Unknown client.")
        if form["grant_type"] == "refresh_token":
            return self._renew(form["refresh_token"])
        asked = self._codes.pop(form["code"])
        challenge = _base64(hashlib.sha256(form["code_verifier"].encode()).digest())
        refuse_if((challenge, form["redirect_uri"]) != (asked["code_challenge"], asked["redirect_uri"]), "Bad grant.")
        identity = self._jwt(iss="https://auth.openai.com", aud=CLIENT_ID, sub="user-1", nonce=asked["nonce"])
        return self._tokens() | {"id_token": identity, "scope": asked["scope"]}

    def check(self, request):
        if request.key not in self._access_tokens:
            self.refusals += 1
            raise RefusalError(401, "Your authentication token has expired.")
        body = request.body
        refuse_if(not body.get("stream"), "Stream must be set to true.")
        refuse_if(body.get("store") is not False, "Store must be set to false.")
        refuse_if("max_output_tokens" in body, "Unsupported parameter: max_output_tokens.")
        refuse_if(any(item.get("role") == "system" for item in body["input"]), "System messages are not allowed.")

    def _renew(self, token):
        is_usable = token in self._refresh_tokens
        self._refresh_tokens.discard(token)
        if not is_usable:
            self.revoke()
            raise RefusalError(401, "", {"error": {"code": "refresh_token_reused", "message": f"{token} is spent."}})
        self.before_renewal()
        self.renewals += 1
        return self._tokens()

    def _tokens(self):
        access, refresh = self._jwt(), f"rt_{secrets.token_hex()}"
        self.issued.append(refresh)
        self._access_tokens.add(access)
        self._refresh_tokens.add(refresh)
        return {"access_token": access, "refresh_token": refresh}

    def _jwt(self, **claims):
        payload = _base64(json.dumps({"exp": int(time.time()) + self.lifetime, **claims}).encode())
        self.issued.append(f"e30.{payload}.{secrets.token_hex()}")
        return self.issued[-1]


def _base64(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()
