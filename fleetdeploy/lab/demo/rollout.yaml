# One shop per country. The lab's pods take `start` seconds to become ready.
name: shops
chart: ./shop
values:
  host: ${{ namespace }}.shop.example.org
  lab:
    startSeconds: ${{ vars.start }}
clusters:
  - {name: east, namespacesFrom: {file: east.csv}}
  - {name: west, namespacesFrom: {file: west.csv}}
rollout:
  parallel: 6
  perCluster: 3
