"""A program that makes TCP sockets in a sandbox's network namespace, and hands them to the host.

A socket stays in the namespace where it was made, whoever holds it. Only a process with one
thread can enter a namespace, so the host cannot do this itself. The arguments are the sockets'
families. Standard input is a Unix socket, on which bubblewrap names its child and the sockets
go back. Each sandbox waits for this, so it imports only what loads at once.
"""

import _socket
import fcntl
import posix
import sys

COMMAND = sys.executable, "-I", "-S", __file__
NS_GET_USERNS = 0xB701


def main() -> None:
    import ctypes  # The host imports this file too, and has no use for it.

    channel, said = _socket.socket(fileno=0), b""
    while b"}" not in said:
        if not (data := channel.recv(4096)):
            return
        said += data
    pid = int(said.partition(b'"child-pid":')[2].replace(b",", b" ").split()[0])
    network = posix.open(f"/proc/{pid}/ns/net", posix.O_RDONLY)
    for namespace in (fcntl.ioctl(network, NS_GET_USERNS), network):
        if ctypes.CDLL(None, use_errno=True).setns(namespace, 0):
            sys.exit(f"setns: {posix.strerror(ctypes.get_errno())}")
    for family in sys.argv[1:]:
        try:
            made = _socket.socket(int(family))
        except OSError:  # The kernel has no IPv6.
            channel.send(b"-")
        else:
            descriptor = made.fileno().to_bytes(4, sys.byteorder)
            channel.sendmsg([b"+"], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptor)])


if __name__ == "__main__":
    main()
    posix._exit(0)  # An orderly exit would take a quarter of this program's time.
