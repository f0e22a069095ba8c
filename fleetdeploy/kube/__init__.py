"""Access to API servers. Nothing here knows Helm, releases or inventories.

`connection` puts a `client` together from `auth` and `http`. `watch` and `locks` build on it.
"""
