# All releases have one name, so on each cluster they would all own the same PriorityClass.
name: shops
chart: ./shop
values:
  priorityClass: true
clusters:
  - {name: east, namespacesFrom: {file: east.csv}}
  - {name: west, namespacesFrom: {file: west.csv}}
