"""The websocket server, its browser page and its Python client. docs/protocol.md describes what passes between them."""
