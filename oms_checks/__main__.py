"""`python -m oms_checks` is the `oms` command."""

from oms_checks.cli import main

raise SystemExit(main())
