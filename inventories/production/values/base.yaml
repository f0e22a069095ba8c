image:
  tag: "1.27.3"
resources:
  requests: {cpu: 50m, memory: 64Mi}
