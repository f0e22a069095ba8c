# The healthy fleet that failure.yaml upgrades.
name: shops
chart: ./shop
clusters:
  - {name: east, namespacesFrom: {file: east.csv}}
  - {name: west, namespacesFrom: {file: west.csv}}
