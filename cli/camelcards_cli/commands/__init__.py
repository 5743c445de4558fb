"""A file for each command or group of commands.

A command imports what needs pydantic, the client or the server inside its function, so that
`camelcards score` starts without loading them.
"""
