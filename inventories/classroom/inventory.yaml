# A JupyterHub for each row of courses.csv. To add a course, add a row and run
#   HUB_PASSWORD=... fleetdeploy run inventories/classroom/inventory.yaml
name: courses
chart:
  repo: https://hub.jupyter.org/helm-chart/
  name: jupyterhub
  version: 4.3.2

# The chart names its cluster-wide objects after the release, so each course needs its own name.
release: hub-${{ namespace }}

secrets:
  password: {env: HUB_PASSWORD}
vars:
  memory: 1G   # for rows that leave the cell empty

valuesFiles: [values.yaml]
values:
  hub:
    activeServerLimit: ${{ vars.seats }}
    config:
      Authenticator:
        admin_users: ["${{ vars.instructor }}"]
      DummyAuthenticator:
        password: ${{ secrets.password }}
  singleuser:
    memory:
      limit: ${{ vars.memory }}
  ingress:
    hosts: ["${{ namespace }}.hub.example.org"]

clusters:
  - name: campus
    namespacesFrom: {file: courses.csv}

rollout:
  timeout: 15m   # the first install pulls large images
  # An upgrade can migrate the hub's database, and a rollback would not migrate it back.
  onFailure: keep
