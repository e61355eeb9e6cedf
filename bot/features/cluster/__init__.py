"""Hosts on other machines: the links to them, and moving sessions between them."""
