"""Runs inside the sandbox, as `python -c`: binds loopback ports, passes them out, and execs.

Arguments: the channel's descriptor, the ports joined by commas, then the command.
"""

import _signal  # type: ignore[import-not-found]
import _socket  # the wrappers of these two would double the start-up time
import os
import sys

if __name__ == "__main__":
    channel = _socket.socket(fileno=int(sys.argv[1]))
    listeners = []
    for port in sys.argv[2].split(","):
        listeners.append(_socket.socket())
        listeners[-1].bind(("127.0.0.1", int(port)))
        listeners[-1].listen(128)
    descriptors = b"".join(each.fileno().to_bytes(4, sys.byteorder) for each in listeners)
    channel.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptors)])
    channel.close()
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(number, _signal.SIG_DFL)  # Python ignores them, and exec would keep that
    try:
        os.execvp(sys.argv[3], sys.argv[3:])
    except OSError as error:
        print(f"{sys.argv[3]}: {error.strerror}", file=sys.stderr)
        sys.exit(127)
