"""Access to API servers. Nothing here knows Helm, releases or inventories.

`connection` puts a `client` together from `auth`, `http` and Helm's `relay`. `watch` and `locks`
build on it.
"""
