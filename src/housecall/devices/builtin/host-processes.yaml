format: 1

x-parameters: &parameters
  pid: {type: integer, minimum: 2, maximum: 4194304}
  name: {type: text, description: "As `ps -o comm` shows it. Ids are reused, and this keeps another process safe"}

x-readings: &readings
  running: {shell.process: {pid: "{pid}", pick: running}}
  name: {shell.process: {pid: "{pid}", pick: name, default: "{name}"}}
  paused: {shell.process: {pid: "{pid}", pick: paused}}

x-conditions:
  - &named {value: "{state.name}", is: "{name}", otherwise: "process {pid} is {state.name}, not {name}"}
  - &running {value: "{state.running}", is: true, otherwise: "there is no process {pid}"}

actions:
  host.stop-process:
    description: End a process with a signal
    parameters:
      <<: *parameters
      signal: {type: name, default: TERM, choices: [TERM, INT, QUIT, KILL]}
      missing_ok: {type: boolean, default: false, description: Whether it is done if there is no such process}
    target: process/{name}/{pid}
    change: End {name} (process {pid}) with SIG{signal}
    state:
      <<: *readings
      exists: {shell.process: {pid: "{pid}", pick: running}}
    precondition:
      - value: "{state.exists}"
        is: true
        unless: "{missing_ok}"
        otherwise: "there is no process {pid}. Check the id, or give missing_ok=true"
      - *named
    postcondition:
      - {value: "{state.running}", is: false, otherwise: "process {pid} is still running"}
    strategies:
      cli: {shell.signal: {pid: "{pid}", signal: "{signal}"}}
    settle: 30s

  host.pause-process:
    description: Freeze a runaway process, so that it can be examined and resumed
    parameters: *parameters
    target: process/{name}/{pid}
    change: Pause {name} (process {pid})
    state: *readings
    precondition: [*running, *named]
    postcondition:
      - *named
      - {value: "{state.paused}", is: true, otherwise: "process {pid} is not paused"}
    strategies:
      cli: {shell.signal: {pid: "{pid}", signal: STOP}}
    undo: {host.resume-process: {pid: "{pid}", name: "{name}"}}
    repeatable: true

  host.resume-process:
    description: Let a paused process carry on
    parameters: *parameters
    target: process/{name}/{pid}
    change: Resume {name} (process {pid})
    state: *readings
    precondition: [*running, *named]
    postcondition:
      - *running
      - *named
      - {value: "{state.paused}", is: false, otherwise: "process {pid} is still paused"}
    strategies:
      cli: {shell.signal: {pid: "{pid}", signal: CONT}}
    undo: {host.pause-process: {pid: "{pid}", name: "{name}"}}
    repeatable: true
