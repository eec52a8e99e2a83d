format: 1
actions:
  android.start-app:
    description: Start an Android app
    parameters: {package: name}
    target: app/{package}
    change: Start the app {package}
    state:
      installed: &installed
        adb.app: {package: "{package}", pick: installed}
      launcher: &launcher
        adb.app: {package: "{package}", pick: launcher}
      running: &running
        adb.app: {package: "{package}", pick: running}
    precondition: &can-start
      - &is-installed {value: "{state.installed}", is: true, otherwise: "{package} is not installed"}
      - {value: "{state.launcher}", is_not: none, otherwise: "{package} has no activity for the launcher to start"}
    postcondition:
      - &is-running {value: "{state.running}", is: true, otherwise: "{package} is not running"}
    strategies:
      api:
        - adb.intent: &launch
            action: android.intent.action.MAIN
            category: android.intent.category.LAUNCHER
            component: "{before.launcher}"
      cli:
        - &start
          adb.shell: {argv: [am, start, -n, "{before.launcher}"]}
    undo: {android.stop-app: {package: "{package}"}}
    repeatable: true

  android.stop-app:
    description: Force an Android app to stop
    parameters: {package: name}
    target: app/{package}
    change: Force the app {package} to stop
    state: {installed: *installed, running: *running}
    precondition: [*is-installed]
    postcondition:
      - {value: "{state.running}", is: false, otherwise: "{package} is still running"}
    strategies:
      cli:
        - &stop
          adb.shell: {argv: [am, force-stop, "{package}"]}
    undo: {android.start-app: {package: "{package}"}}
    repeatable: true

  android.restart-app:
    description: Stop an Android app, and start it again
    parameters: {package: name}
    target: app/{package}
    change: Restart the app {package}
    state:
      installed: *installed
      launcher: *launcher
      running: *running
      pid:
        adb.app: {package: "{package}", pick: pid}
    precondition: *can-start
    postcondition:
      - *is-running
      - {value: "{state.pid}", is_not: "{before.pid}", otherwise: "{package} is still the same process"}
    strategies:
      api:
        - adb.intent: {<<: *launch, restart: true}
      cli: [*stop, *start]

  android.set-setting:
    description: Change a system setting of an Android device
    parameters:
      namespace: {type: name, choices: [system, secure, global]}
      name: name
      value: {type: text, description: "The new value; null removes the setting"}
    target: setting/{namespace}/{name}
    change: Change the {namespace} setting {name} from {before.value} to {value}
    state:
      value:
        adb.setting: {namespace: "{namespace}", name: "{name}", pick: value}
    postcondition:
      - {value: "{state.value}", is: "{value}"}
    strategies:
      cli:
        - adb.set: {namespace: "{namespace}", name: "{name}", value: "{value}"}
    undo: {android.set-setting: {namespace: "{namespace}", name: "{name}", value: "{before.value}"}}
    repeatable: true
