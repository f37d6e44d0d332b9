"""`oms try`: run a script in a temporary copy, adopt it there, and examine what it wrote.

This is not a sandbox. The script has the caller's permissions, and an absolute path still leads to
the real file.
"""
