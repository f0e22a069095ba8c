"""A SOCKS5 server on loopback. Whatever host it is asked for, it dials 127.0.0.1."""

import asyncio
import socket
from contextlib import closing, suppress

from tests.support.proxy import ConnectProxy, _pipe


class SocksProxy(ConnectProxy):
    @property
    def url(self):
        return super().url.replace("http", "socks5", 1)

    async def _tunnel(self, reader, writer):
        async def counted():
            return await reader.readexactly((await reader.readexactly(1))[0])

        with suppress(OSError, EOFError, asyncio.CancelledError), closing(writer):
            await reader.readexactly(1)
            await counted()
            writer.write(b"\5\2" if self.password else b"\5\0")
            if self.password:
                await reader.readexactly(1)
                accepted = (await counted(), await counted()) == (b"user", self.password.encode())
                writer.write(b"\1\0" if accepted else b"\1\1")
                if not accepted:
                    return
            if (await reader.readexactly(4))[3] == 3:
                host = (await counted()).decode()
            else:
                host = socket.inet_ntoa(await reader.readexactly(4))
            port = int.from_bytes(await reader.readexactly(2))
            self.tunnels.append(f"{host}:{port}")
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
            writer.write(b"\5\0\0\1" + bytes(6))
            await asyncio.gather(_pipe(reader, far_writer), _pipe(far_reader, writer))
