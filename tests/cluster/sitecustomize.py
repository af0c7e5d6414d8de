"""Put on PYTHONPATH, this stops and records any Python process that reaches beyond loopback."""

import os
import sys

_LOCAL = {"", "localhost", "::1", "::", "0.0.0.0", None}


def _watch(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if host not in _LOCAL and not str(host).startswith(("127.", "::ffff:127.")):
        os.write(os.open(os.environ["CONTACTS"], os.O_WRONLY | os.O_APPEND), f"{host}\n".encode())
        raise OSError(f"{host} is outside this machine")


sys.addaudithook(_watch)
