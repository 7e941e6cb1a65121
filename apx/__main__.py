import gc
import sys


def main() -> None:
    # Imports and plans make many objects and few cycles, so collecting often would be a tenth of a command's time.
    gc.set_threshold(100_000)
    from apx.cli import run

    exit_code = run(sys.argv[1:])
    gc.freeze()
    sys.exit(exit_code)


if __name__ == "__main__":
    main()
