"""Every check, grouped by family. A check is declared once, with `registry.check`."""
