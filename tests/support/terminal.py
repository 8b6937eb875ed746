"""A program on a pseudo-terminal."""

import fcntl
import os
import select
import struct
import subprocess
import termios

PATIENCE_S = 120  # only so that a hang fails the test
CTRL_A, CTRL_C, CTRL_D, UP, BACKSPACE = "\x01", "\x03", "\x04", "\x1b[A", "\x7f"
MARK_PASTES, STOP_MARKING_PASTES = "\x1b[?2004h", "\x1b[?2004l"


class Terminal:
    def __init__(self, command, locale="C"):
        self.fd, child_fd = os.openpty()
        fcntl.ioctl(child_fd, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 200, 0, 0))
        self.process = subprocess.Popen(
            [str(word) for word in command],
            stdin=child_fd,
            stdout=child_fd,
            stderr=child_fd,
            env={**os.environ, "TERM": "xterm", "LC_ALL": locale, "NO_COLOR": ""},
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(child_fd)
        self.unread = b""

    def type(self, keys):
        os.write(self.fd, keys.encode())

    def read_until(self, text):
        while text.encode() not in self.unread:
            assert select.select([self.fd], [], [], PATIENCE_S)[0], self.unread
            self.unread += os.read(self.fd, 65536)
        shown, _, self.unread = self.unread.partition(text.encode())
        return shown.decode().replace("\r\n", "\n")

    def await_prompt(self):
        """Returns what came before it, once keys reach the line editor."""
        shown = self.read_until(MARK_PASTES + "> ")
        self.await_raw_mode()
        return shown

    def await_raw_mode(self):
        while termios.tcgetattr(self.fd)[3] & termios.ICANON and self.process.poll() is None:
            select.select([], [], [], 0.01)

    def turn(self, keys):
        """The lines after the one typed."""
        self.type(keys + "\r")
        self.read_until("\n")
        return self.await_prompt().splitlines()

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.fd)
