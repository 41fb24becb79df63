"""Handlers for menu commands and buttons. Any workspace may call them."""
