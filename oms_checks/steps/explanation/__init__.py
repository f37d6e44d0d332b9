"""Find the source of an output's rows, and the rule behind each column that no step covers.

It reads only the sources and the outputs. `search.explained` is the way in.
"""
