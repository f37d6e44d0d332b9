"""Records as text for people. Renderers read the JSON records, so a saved one renders the same."""
