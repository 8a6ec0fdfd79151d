"""Run the program at a real terminal, and type at its prompts."""

import os
import pty
import select
import subprocess
import termios

from tests.support import ORGAGENT, wait_for


def at_terminal(arguments, answers):
    """All that it printed. An answer is one key, or a line that ends in a newline."""
    ours, theirs = pty.openpty()
    command = [ORGAGENT, *map(str, arguments)]
    environment = os.environ | {"NO_COLOR": "1"}
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment)
    output = bytearray()

    def read():
        while select.select([ours], [], [], 0)[0]:
            output.extend(os.read(ours, 65536))
        return output

    def waits_for(answer, start):
        if answer.endswith("\n"):
            return read()[start:].endswith(b": ")
        # Keys that are typed before the terminal is raw would be dropped.
        is_raw = not termios.tcgetattr(theirs)[3] & termios.ICANON
        return read()[start:].endswith(b"quit ") and is_raw

    try:
        start = 0
        for answer in answers:
            wait_for(lambda answer=answer, start=start: waits_for(answer, start))
            start = len(output)
            os.write(ours, answer.encode())
        wait_for(lambda: read() and process.poll() is not None)
        assert process.returncode == 0
        return read().decode().replace("\r\n", "\n")
    except AssertionError as error:
        error.add_note(output.decode())
        raise
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)
