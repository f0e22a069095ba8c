"""Install Helm charts into many namespaces on many clusters.

The public surface is the `fleetdeploy` command, its files and its JSON. Every module in this
package is internal, and may change in any release.
"""
