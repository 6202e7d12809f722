"""A Dask transport for the embedded cluster: TCP on which a connection must first present a secret token.

A peer of a Dask scheduler or worker can run code in it, and a loopback port is open to every user of the
host. Importing this module registers the transport, so worker processes preload it.
"""

import hmac
import multiprocessing
from typing import Any

from distributed.comm import registry, tcp
from tornado.iostream import IOStream, StreamClosedError

PROTOCOL = "graphmine"
# `multiprocessing` generates this key at random and passes it to child processes through a pipe.
_TOKEN = hmac.digest(multiprocessing.current_process().authkey, PROTOCOL.encode(), "sha256")


class _Connector(tcp.TCPConnector):
    prefix = f"{PROTOCOL}://"

    async def connect(self, address: str, deserialize: bool = True, **connection_args: Any) -> Any:
        comm = await super().connect(address, deserialize, **connection_args)
        try:
            await comm.stream.write(_TOKEN)
        except StreamClosedError as error:
            tcp.convert_stream_closed_error(self, error)
        return comm


class _Listener(tcp.TCPListener):
    prefix = f"{PROTOCOL}://"

    async def _prepare_stream(self, stream: IOStream, address: str) -> IOStream | None:
        """Dask calls this before it deserializes any byte, and drops the connection if it returns None."""
        try:
            if hmac.compare_digest(await stream.read_bytes(len(_TOKEN)), _TOKEN):
                return stream
        except StreamClosedError:
            pass
        stream.close()
        return None


class _Backend(tcp.BaseTCPBackend):
    _connector_class = _Connector
    _listener_class = _Listener


registry.backends[PROTOCOL] = _Backend()
