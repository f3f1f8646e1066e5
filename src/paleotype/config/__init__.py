"""Typed settings: `schema` declares them and `loading` reads and checks them."""
