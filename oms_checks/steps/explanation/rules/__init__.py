"""The families of rules. Each gives, for one output, the rules that are worth trying."""
