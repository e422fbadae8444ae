"""Keys and tokens made by pyseto, a PASETO library that shares no code with axdsp."""

import base64
import json
import os
from datetime import datetime, timedelta, timezone

import pyseto

from axdsp.v1 import service_pb2


def write_key_file(path, *keys):
    """Writes PASERK strings to a file for its owner alone."""
    path.touch(0o600)
    path.write_text("".join(key + "\n" for key in keys))
    return path


def new_snapshot_key():
    return "k4.local." + base64.urlsafe_b64encode(os.urandom(32)).decode().rstrip("=")


def in_seconds(seconds):
    return (datetime.now(timezone.utc) + timedelta(seconds=seconds)).isoformat()


class Issuer:
    def __init__(self):
        self._key = pyseto.Key.from_asymmetric_key_params(4, d=os.urandom(32))
        public_half = base64.urlsafe_b64decode(self._key.to_paserk().split(".")[2] + "==")[32:]
        self.public_key = pyseto.Key.from_asymmetric_key_params(4, x=public_half).to_paserk()

    def sign(self, message, **options):
        return pyseto.encode(self._key, message.encode(), **options).decode()

    def token(self, subject="alice", **changes):
        """Good for an hour, unless `changes` replace its claims. None leaves one out."""
        claims = {"sub": subject, "aud": "axdsp", "exp": in_seconds(3600)} | changes
        return self.sign(json.dumps({name: value for name, value in claims.items() if value is not None}))


class Bearer:
    """A client that puts its token in every request's header."""

    def __init__(self, client, token):
        self.client = client
        self.token = token

    def call(self, **request):
        ((kind, message),) = service_pb2.StreamRequest(**request).ListFields()
        message.header.token = self.token
        return self.client.call(**{kind.name: message})
