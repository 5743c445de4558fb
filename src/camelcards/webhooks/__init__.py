"""Webhooks: where a project wants its events sent, and the deliveries that it is owed."""
