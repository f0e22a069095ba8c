replicas: 3
resources:
  requests: {cpu: 250m, memory: 256Mi}
  limits: {memory: 256Mi}
