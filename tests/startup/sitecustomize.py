"""Each Python process that a test starts imports this, through PYTHONPATH.

Most of them do little but import libraries, and would spend a quarter of their time looking for
garbage among the modules, as they load and again at exit.
"""

import atexit
import gc

gc.set_threshold(200_000)
atexit.register(gc.freeze)
