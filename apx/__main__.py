import gc
import os
import sys


def main() -> None:
    # Imports and plans make many objects and few cycles, so collecting often would be a tenth of a command's time.
    gc.set_threshold(100_000)
    # pydantic would search every installed package for plugins, which apx has no use for.
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "__all__"
    from apx.cli import run

    exit_code = run(sys.argv[1:])
    gc.freeze()
    sys.exit(exit_code)


if __name__ == "__main__":
    main()
