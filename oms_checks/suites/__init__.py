"""Great Expectations suites that a project declares. Only `adapter` imports that library."""
