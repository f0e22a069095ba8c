# Puts each night's build on the preview clusters. Leave it running with
#   SLACK_WEBHOOK=https://... fleetdeploy schedule inventories/nightly.yaml
name: previews
chart: ./charts/web

secrets:
  slack: {env: SLACK_WEBHOOK}

# The build rewrites this file, and each firing reads it again.
valuesFiles: [nightly-image.yaml]

namespaces: [design, docs, qa]
clusters:
  - name: preview-eu
  - name: preview-us
    windows:   # its targets wait until the day is over there too
      - {cron: "0 22 * * *", duration: 6h, timezone: America/Los_Angeles}

rollout:
  onBlocked: skip   # one cluster that is switched off must not hold back the other
  maxFailures: 2

schedule:
  cron: "30 2 * * 1-5"
  timezone: Europe/Berlin
  freezes:
    - {from: 2027-12-23, to: 2028-01-02, reason: office closed}

notify:
  - url: ${{ secrets.slack }}
    when: [failed]
