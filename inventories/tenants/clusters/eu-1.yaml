clusters:
  - name: eu-1
    namespaces:
      - globex
      - name: acme
        vars: {instances: 3}
        releases:
          app: {values: {image: {tag: "1.28"}}}
