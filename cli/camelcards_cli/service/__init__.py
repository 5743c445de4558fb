"""What commands do on the service's own machine: check its settings, start it, diagnose it."""
