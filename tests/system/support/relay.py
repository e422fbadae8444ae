"""A TCP relay on loopback that counts bytes, and can cut or stall a connection."""

import contextlib
import selectors
import socket
import threading


class Relay:
    """Forwards to the port `target`, which may change. `counts` has the bytes sent "up" and "down"."""

    def __init__(self, target):
        self.target = target
        self.counts = {"up": 0, "down": 0}
        self.has_cut = False
        self._cut = None
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._listener, selectors.EVENT_READ)
        self._running = True
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._running = False
        self._thread.join()
        for key in list(self._selector.get_map().values()):
            key.fileobj.close()
        self._selector.close()

    def cut_after(self, count, direction, then_target=None, silently=False):
        """Lets `count` more bytes pass that way, and then breaks their connection, once.

        A silent cut leaves the client's end open, as when a cable is pulled.
        """
        self.has_cut = False
        self._cut = (direction, self.counts[direction] + count, then_target or self.target, silently)

    def _run(self):
        while self._running:
            for key, _ in self._selector.select(0.05):
                if key.fileobj is self._listener:
                    self._accept()
                elif key.fileobj.fileno() >= 0:
                    self._forward(key.fileobj, *self._selector.get_key(key.fileobj).data)

    def _accept(self):
        near, _ = self._listener.accept()
        try:
            far = socket.create_connection(("127.0.0.1", self.target))
        except OSError:
            near.close()
            return
        for source, sink, direction in ((near, far, "up"), (far, near, "down")):
            source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            self._selector.register(source, selectors.EVENT_READ, (sink, direction))

    def _forward(self, source, sink, direction):
        data, ends, silently = b"", [source, sink], False
        with contextlib.suppress(OSError):
            data = source.recv(1 << 16)
        if sink is None:
            if not data:
                self._drop([source])
            return
        is_over = not data
        cut = self._cut
        if cut and cut[0] == direction and self.counts[direction] + len(data) > cut[1]:
            data = data[: max(0, cut[1] - self.counts[direction])]
            self._cut, self.target, silently, self.has_cut, is_over = None, cut[2], cut[3], True, True
        self.counts[direction] += len(data)
        with contextlib.suppress(OSError):
            sink.sendall(data)
        if silently:
            self._selector.modify(ends.pop(direction == "down"), selectors.EVENT_READ, (None, "up"))
        if is_over:
            self._drop(ends)

    def _drop(self, ends):
        for end in ends:
            self._selector.unregister(end)
            end.close()
