# What all courses have in common.
hub:
  config:
    JupyterHub:
      # One password for everyone suits a trial. For a real class, use your single sign-on.
      authenticator_class: dummy
proxy:
  service:
    type: ClusterIP
ingress:
  enabled: true
singleuser:
  memory:
    guarantee: 512M
  storage:
    capacity: 2Gi
cull:
  timeout: 1800
