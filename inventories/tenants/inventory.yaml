# A stack: a PostgreSQL operator on each cluster, then a database and an app for each tenant.
#
#   fleetdeploy validate inventories/tenants/inventory.yaml
#   fleetdeploy run inventories/tenants/inventory.yaml -t eu-1/acme
name: tenants
include: [clusters/*.yaml]

vars: {instances: 1}

releases:
  operator:
    chart: {repo: "https://cloudnative-pg.github.io/charts", name: cloudnative-pg, version: ^0.26}
    per: cluster
    namespace: cnpg-system

  db:
    chart: {repo: "https://cloudnative-pg.github.io/charts", name: cluster, version: ^0.3}
    needs: [operator]
    values:
      cluster:
        instances: ${{ vars.instances }}

  app:
    chart: ../charts/web
    needs: [db]
    valuesFiles:
      - {path: "values/${{ namespace }}.yaml", optional: true}
    values:
      env:
        DATABASE_HOST: db-cluster-rw
