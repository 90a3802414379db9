# Nothing to search.
