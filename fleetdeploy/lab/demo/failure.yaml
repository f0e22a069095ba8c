# An upgrade from before-failure.yaml. The lab acts on `missing` and `crash` in an image's name.
name: shops
chart: ./shop
values:
  image: shop:1.5
  lab:
    startSeconds: ${{ vars.start }}
overrides:
  - selector: namespace in (india, japan)
    values:
      image: shop:1.5-missing
  - selector: namespace=canada
    values:
      image: shop:1.5-crash
      lab:
        log: 'fatal: no tax table for the region "CA"'
clusters:
  - {name: east, namespacesFrom: {file: east.csv}}
  - {name: west, namespacesFrom: {file: west.csv}}
rollout:
  parallel: 6
  perCluster: 3
  grace: 10s
  maxFailures: 3
  waves:
    - {name: canary, selector: "namespace in (singapore, portugal)"}
