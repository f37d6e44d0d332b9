"""Evidence on whether a skill makes an agent's final work better, and at what cost.

An outside harness runs the agent. Here its runs are graded, recorded and compared.
"""
