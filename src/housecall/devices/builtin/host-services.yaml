format: 1

# The suffix is added here, so that a service has one spelling in policies, and poweroff.target is no service.
x-service: &service
  parameters:
    unit: {type: name, description: "The systemd service without .service, such as nginx"}
  target: service/{unit}
  timeout: 3m # systemd gives a unit 90 s to stop, and as long to start
  settle: 30s

x-readings: &readings
  id: {shell.service: {unit: "{unit}.service", pick: Id}}
  load: {shell.service: {unit: "{unit}.service", pick: LoadState}}
  active: {shell.service: {unit: "{unit}.service", pick: ActiveState}}

x-conditions:
  - &loaded {value: "{state.load}", is: loaded, otherwise: "{unit}.service is {state.load}"}
  - &own {value: "{state.id}", is: "{unit}.service", otherwise: "{unit} is an alias of {state.id}; use that name"}
  - &active {value: "{state.active}", is: active, otherwise: "{unit} is {state.active}"}

actions:
  host.check-service:
    <<: *service
    description: Read whether a systemd service is running
    change: Look at {unit}
    state:
      <<: *readings
      pid: {shell.service: {unit: "{unit}.service", pick: MainPID, default: 0}}
    precondition: [*loaded, *own]
    outputs: {active: "{state.active}", pid: "{state.pid}"}

  host.start-service:
    <<: *service
    description: Start a systemd service that is stopped or has failed
    change: Start {unit}, which is {before.active}
    state: *readings
    precondition: [*loaded, *own]
    postcondition: [*active]
    strategies:
      cli: {shell.run: [systemctl, --no-ask-password, start, "{unit}.service"]}
    undo: {host.stop-service: {unit: "{unit}"}}
    repeatable: true

  host.stop-service:
    <<: *service
    description: Stop a systemd service
    change: Stop {unit}, which is {before.active}
    state:
      <<: *readings
      stopped: {shell.service: {unit: "{unit}.service", pick: Stopped}}
    precondition: [*loaded, *own]
    postcondition:
      - *loaded # systemd calls a misspelt unit inactive too
      - {value: "{state.stopped}", is: true, otherwise: "{unit} is {state.active}"}
    strategies:
      cli: {shell.run: [systemctl, --no-ask-password, stop, "{unit}.service"]}
    undo: {host.start-service: {unit: "{unit}"}}
    repeatable: true

  host.restart-service:
    <<: *service
    description: Restart a systemd service
    change: Restart {unit}
    state:
      <<: *readings
      invocation: {shell.service: {unit: "{unit}.service", pick: InvocationID}}
    precondition: [*loaded, *own]
    postcondition:
      - *active
      - {value: "{state.invocation}", is_not: "{before.invocation}", otherwise: "{unit} has not restarted"}
    strategies:
      cli: {shell.run: [systemctl, --no-ask-password, restart, "{unit}.service"]}

  host.reload-service:
    <<: *service
    description: Make a running systemd service read its configuration again
    change: Reload the configuration of {unit}
    state:
      <<: *readings
      reloadable: {shell.service: {unit: "{unit}.service", pick: CanReload}}
      result: {shell.service: {unit: "{unit}.service", pick: ReloadResult, default: success}}
      changed: {shell.service: {unit: "{unit}.service", pick: StateChangeTimestampMonotonic}}
    precondition:
      - *loaded
      - *own
      - {value: "{state.reloadable}", is: true, otherwise: "{unit} cannot reload; restart it"}
      - {<<: *active, remedy: {host.start-service: {unit: "{unit}"}}}
    postcondition:
      - *active
      - {value: "{state.changed}", is_not: "{before.changed}", otherwise: "{unit} has not reloaded"}
      - {value: "{state.result}", is: success, otherwise: "the reload of {unit} ended in {state.result}"}
    strategies:
      cli: {shell.run: [systemctl, --no-ask-password, reload, "{unit}.service"]}
    repeatable: true
