"""Watch a Python pipeline from inside its own interpreter.

`session.watched` gives the environment for a run, and afterwards its `events.Events`. They come
from the project's own process, so they can raise a warning and can never support a pass.
"""
