"""Run a program until standard input closes, which the kernel sees to however the demo ends."""

import subprocess
import sys
import threading


def main(command: list[str]) -> int:
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as process:

        def end() -> None:
            sys.stdin.buffer.raw.read()  # type: ignore[union-attr]  # the buffer's lock would hold up the exit
            process.kill()

        threading.Thread(target=end, daemon=True).start()
        return process.wait()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
