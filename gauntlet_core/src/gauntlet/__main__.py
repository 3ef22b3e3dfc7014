"""Where the `gauntlet` program starts."""

import atexit
import gc


def main() -> None:
    # By default, imports and long journals set off many collections that find nothing.
    gc.set_threshold(300_000)
    # Skip the last garbage collection at exit too.
    atexit.register(gc.freeze)
    from gauntlet._cli import main as run_command

    run_command()


if __name__ == "__main__":
    main()
