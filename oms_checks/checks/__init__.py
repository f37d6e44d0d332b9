"""Every check, one module per family. A check is declared once, with `registry.check`."""
