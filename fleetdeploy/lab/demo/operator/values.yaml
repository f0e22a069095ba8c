# What the lab's simulated node acts out.
lab:
  startSeconds: 0
