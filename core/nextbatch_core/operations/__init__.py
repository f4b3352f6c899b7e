"""What can be done to a deployment. Each operation checks its caller and applies the rules.

An operation takes the transaction that it is part of, and may be run more than once before one run
is committed, so it has no effect but through that transaction.
"""
