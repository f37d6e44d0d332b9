"""Turn what explanation found into steps of `oms-steps/v1`, and say in words what steps do."""
