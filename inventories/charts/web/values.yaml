replicas: 1
image:
  repository: nginx
  tag: "1.27"
env: {}
resources: {}
