# Each shop starts as soon as its own database is ready, whatever the others do.
name: shops
releases:
  operator:
    chart: ./operator
    per: cluster
    namespace: shops-system
    values: {lab: {startSeconds: 2}}
  database:
    chart: ./database
    needs: [operator]
    values: {lab: {startSeconds: "${{ vars.start }}"}}
  shop:
    chart: ./shop
    needs: [database]
    values:
      host: ${{ namespace }}.shop.example.org
      lab: {startSeconds: 1}
clusters:
  - {name: east, namespacesFrom: {file: east.csv}}
  - {name: west, namespacesFrom: {file: west.csv}}
