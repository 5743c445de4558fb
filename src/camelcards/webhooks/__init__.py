"""Webhooks: the URLs that a project's events are posted to, and the deliveries to them."""
