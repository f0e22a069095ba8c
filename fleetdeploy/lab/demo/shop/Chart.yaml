apiVersion: v2
name: shop
description: A storefront for one country, for the demo. Its images do not exist.
version: 1.4.0
