"""Which servers a pipeline connected to, from the lines that `strace` wrote."""

import os
import re

_CALL = re.compile(r" (connect|bind|getsockname)\(")
_INTERNET = re.compile(r'AF_INET.*?htons\((\d+)\).*?"((?:\\x..)+)"')
_UNIX = re.compile(r'AF_UNIX, sun_path=(@?)"((?:\\x..)+)".* = 0$')
_LOOPBACK = re.compile(r"(::ffff:)?127\..*|::1|0\.0\.0\.0|::")
# What any program asks of its own machine: names, users, logs and the screen.
_SYSTEM_SERVICE = re.compile(r"nscd|/systemd/|dbus|/bus$|/sss/|^/dev/log$|\.(X11|ICE)-unix|wayland")


def unescape(text: str) -> str:
    return os.fsdecode(bytes.fromhex(text.replace("\\x", "")))


class Connections:
    """A pipeline may talk to its own workers, as Dask does. Those sockets are left out."""

    def __init__(self) -> None:
        self._reached: set[tuple[str, str]] = set()  # a host and its port, or a path and ""
        self._own: set[tuple[str, str]] = set()

    def note(self, line: str) -> None:
        if not (call := _CALL.search(line)):
            return
        if found := _INTERNET.search(line):
            address = unescape(found[2]), found[1]
        elif found := _UNIX.search(line):
            address = found[1] + unescape(found[2]), ""
        else:
            return
        if call[1] == "connect":
            self._reached.add(address)
        elif line.rstrip().endswith("= 0"):
            self._own.add(address)

    def to_others(self) -> list[str]:
        own_ports = {port for _, port in self._own if port}
        return sorted(
            f"{host}:{port}" if port else host
            for host, port in self._reached - self._own
            if port != "0" and not (port in own_ports and _LOOPBACK.fullmatch(host))
            if port or not _SYSTEM_SERVICE.search(host)
        )
