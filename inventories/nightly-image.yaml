image:
  tag: "1.27.3"
