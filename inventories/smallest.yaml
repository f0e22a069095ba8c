# One chart, in two namespaces of the cluster that the kubeconfig calls `staging`.
chart: ./charts/web
clusters:
  - name: staging
    namespaces: [blue, green]
