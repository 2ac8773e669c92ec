namespace: shop
resources: [quota.yaml]
