"""The HTTP API and the pages. They translate; `camelcards` does the work."""

import os

# Importing FastAPI loads the propagators that this variable names, and fails if one is not
# installed. A platform may set it for every program, and our traces use only `traceparent`.
os.environ.pop("OTEL_PROPAGATORS", None)
