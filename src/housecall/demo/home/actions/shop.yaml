format: 1
actions:
  shop.deploy:
    description: Put one of the shop's services on a version that has been released before
    parameters: {service: name, version: name}
    target: service/{service}
    change: Replace {service} {before.version} with {version}
    state:
      version:
        - http.get: {path: "/services/{service}", pick: version}
        - shell.read: {argv: [python, -Pm, housecall.demo.shopctl, version, "{service}"]}
    postcondition:
      - {value: "{state.version}", is: "{version}"}
    strategies:
      api:
        - http.request: {method: POST, path: "/services/{service}", json: {version: "{version}"}}
      cli:
        - shell.run: {argv: [python, -Pm, housecall.demo.shopctl, deploy, "{service}", "{version}"]}
    undo: {shop.deploy: {service: "{service}", version: "{before.version}"}}
    repeatable: true
    timeout: 60s
