"""The user's variables, Scheme's and Python's, as far as an experiment's procedures can reach them.

In order: `code` finds them, `containers` opens what they hold, `snapshots` remember that and put it
back, and `patches` write the difference as plain data.
"""
