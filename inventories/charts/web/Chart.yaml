apiVersion: v2
name: web
description: A small web server, for the example inventories
version: 1.0.0
