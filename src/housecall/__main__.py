"""The `housecall` program, and `python -m housecall`."""

import signal


def main() -> None:
    if signal.getsignal(signal.SIGINT) == signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # until the commands are loaded there is nothing to clear away

    from housecall import cli

    cli.main()


if __name__ == "__main__":
    main()
