"""The `oms` command, which is also `python -m oms_checks`."""


def run() -> int:
    try:
        from oms_checks.cli import main
    except KeyboardInterrupt:  # Ctrl-C while it loads
        return 130
    return main()


if __name__ == "__main__":
    raise SystemExit(run())
