"""One plan, one runner, one report. The command line and Dagster both drive these."""
