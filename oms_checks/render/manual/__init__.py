"""The generated pages of the manual, and the same texts for `oms explain`."""
