# For a service deployed as FOLDER/releases/VERSION, with FOLDER/current linking to the version that runs.
format: 1
actions:
  release.switch:
    description: Point a service's current link at another release
    needs: [releases]
    parameters:
      folder: {type: path, description: It holds releases/ and current}
      version: name
    target: release{folder}
    change: Switch {folder} from {before.version} to {version}
    state:
      version:
        shell.read: [sh, -c, 'link=$(readlink -v "$1") && basename "$link"', sh, "{folder}/current"]
      wanted:
        shell.stat: {path: "{folder}/releases/{version}", pick: kind}
    precondition:
      - {value: "{state.wanted}", is: folder, otherwise: "{folder} has no release {version}"}
    postcondition:
      - {value: "{state.version}", is: "{version}"}
    strategies:
      cli:
        - shell.run: [ln, -sfn, "releases/{version}", "{folder}/.next"]
        - shell.run: [mv, -T, "{folder}/.next", "{folder}/current"]
    undo:
      release.switch: {folder: "{folder}", version: "{before.version}"}
    outputs: {previous: "{before.version}"}
    repeatable: true
