"""HTTP itself: reading requests, writing responses and problems, middleware and OpenAPI."""
