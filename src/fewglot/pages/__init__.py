"""HTML reports, charts and dependency trees, from templates that escape all user text."""
