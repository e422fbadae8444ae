"""Throwaway certificates, made by the openssl program."""

import ssl
import subprocess
from collections import namedtuple

Identity = namedtuple("Identity", "certificate key")


class Authority:
    """A certificate authority whose files lie in `directory`. Its own is .certificate."""

    def __init__(self, directory, name="authority"):
        self.directory = directory
        self.certificate, self._key = self._make(name, "-addext", "keyUsage=critical,keyCertSign")

    def _make(self, name, *arguments):
        made = Identity(self.directory / f"{name}.crt", self.directory / f"{name}.key")
        command = ["openssl", "req", "-x509", "-nodes", "-days", "2", "-subj", f"/CN={name}"]
        command += [
            "-newkey",
            "ec",
            "-pkeyopt",
            "ec_paramgen_curve:P-256",
            "-out",
            made.certificate,
            "-keyout",
            made.key,
        ]
        subprocess.run([*command, *arguments], check=True, capture_output=True)
        return made

    def issue(self, name, hosts="DNS:localhost,IP:127.0.0.1"):
        """An Identity for a server or a client."""
        extensions = ["-addext", f"subjectAltName={hosts}", "-addext", "basicConstraints=critical,CA:FALSE"]
        return self._make(name, "-CA", self.certificate, "-CAkey", self._key, *extensions)

    def client_context(self, identity=None):
        context = ssl.create_default_context(cafile=self.certificate)
        if identity:
            context.load_cert_chain(*identity)
        return context


def tls_flags(identity):
    """The flags of a server that listens with TLS on a free port."""
    return [
        "--listen",
        "tls+tcp://127.0.0.1:0",
        "--tls-cert",
        identity.certificate,
        "--tls-key",
        identity.key,
    ]
