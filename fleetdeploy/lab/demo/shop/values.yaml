image: shop:1.4
replicas: 2
host: shop.example.org

# A cluster-wide object, named after the release.
priorityClass: false

# What the lab's simulated node acts out.
lab:
  startSeconds: 0
  log: ""
