# Two canaries must stay healthy for a while, and the last wave needs a person's approval.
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
  waves:
    - {name: canary, selector: "namespace in (singapore, portugal)", soak: 5s}
    - {name: early, size: 4}
    - {name: everyone, size: 100%, approve: true}
