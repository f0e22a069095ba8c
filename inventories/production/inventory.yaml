# Staging first, then a quarter of the fleet, then the rest once someone approves:
#   fleetdeploy run inventories/production/inventory.yaml
#   fleetdeploy run inventories/production/inventory.yaml --approve everyone
name: storefront
chart: ../charts/web
release: storefront

valuesFiles: [values/base.yaml]
values:
  env:
    TENANT: ${{ namespace }}
    REGION: ${{ labels.region }}

overrides:
  - selector: env=prod
    valuesFiles: [values/prod.yaml]
  - selector: env=prod,size=large
    values: {replicas: 8}
    rollout: {timeout: 10m}

clusters:
  - name: staging
    labels: {env: staging, region: eu}
    namespaces: [smoke, load]
  - name: prod-eu
    labels: {env: prod, region: eu}
    windows:
      - {cron: "0 9 * * 1-4", duration: 7h, timezone: Europe/Berlin}
    namespaces:
      - books
      - garden
      - {name: toys, labels: {size: large}}
  - name: prod-us
    labels: {env: prod, region: us}
    windows:
      - {cron: "0 9 * * 1-4", duration: 7h, timezone: America/New_York}
    namespaces:
      - books
      - music
      - {name: sports, labels: {size: large}}

rollout:
  parallel: 4
  perCluster: 2
  waves:
    - {name: canary, selector: env=staging, soak: 10m}
    - {name: quarter, size: 25%, soak: 30m}
    - {name: everyone, approve: true}
