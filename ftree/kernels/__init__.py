"""Compiled loops over arrays, which know nothing of tables or trees as users see them."""
