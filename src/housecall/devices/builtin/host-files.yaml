format: 1

x-file: &file
  target: file{path}
  precondition:
    - &plain
      value: "{state.plain}"
      is: true
      otherwise: "{path} is a link, a folder or a device; name a plain file"
  undo: {host.restore-file: {path: "{path}", checksum: "{before.checksum}"}}
  repeatable: true
  timeout: 2m
  settle: 2s

x-readings: &readings
  plain: {shell.stat: {path: "{path}", pick: plain}}
  checksum: {shell.checksum: {path: "{path}"}}

actions:
  host.write-file:
    <<: *file
    description: Replace or create a file, and keep what it held
    parameters:
      path: path
      content: {type: text, description: All that the file is to hold}
    change: Write {path}, and keep a copy of what it holds
    state:
      <<: *readings
      written: {shell.holds: {path: "{path}", content: "{content}"}}
    postcondition:
      - {value: "{state.written}", is: true, otherwise: "{path} does not hold the new content"}
    strategies:
      api: {shell.write: {path: "{path}", content: "{content}", keep: true}}
      cli: {shell.write: {path: "{path}", content: "{content}", keep: true, by: commands}}

  host.copy-file:
    <<: *file
    description: Put a copy of one file in the place of another, and keep what that held
    parameters:
      source: {type: path, description: The file to copy}
      path: {type: path, description: The file to replace or create}
    change: Copy {source} over {path}, and keep a copy of what that holds
    state:
      <<: *readings
      source_kind: {shell.stat: {path: "{source}", pick: kind}}
      source: {shell.checksum: {path: "{source}"}}
    precondition:
      - *plain
      - &source {value: "{state.source_kind}", is: file, otherwise: "{source} is not a file ({state.source_kind})"}
    postcondition:
      - *source
      - {value: "{state.checksum}", is: "{before.source}", otherwise: "{path} differs from {source}"}
    strategies:
      api: {shell.copy: {path: "{source}", to: "{path}", keep: true}}
      cli: {shell.copy: {path: "{source}", to: "{path}", keep: true, by: commands}}

  host.remove-file:
    <<: *file
    description: Remove a file, such as a stale lock, and keep a copy. This frees no space
    parameters:
      path: path
      missing_ok: {type: boolean, default: false, description: Whether it is done if there is no such file}
    change: Remove {path}, and keep a copy
    state:
      <<: *readings
      exists: {shell.stat: {path: "{path}", pick: exists}}
    precondition:
      - *plain
      - value: "{state.exists}"
        is: true
        unless: "{missing_ok}"
        otherwise: "there is no {path}. Check its spelling, or give missing_ok=true"
    postcondition:
      - {value: "{state.checksum}", is: absent, otherwise: "{path} is still there"}
    strategies:
      api: {shell.remove: {path: "{path}", keep: true}}
      cli: {shell.remove: {path: "{path}", keep: true, by: commands}}

  host.restore-file:
    <<: *file
    description: Put back a file as Housecall kept it
    parameters:
      path: path
      checksum: {type: name, description: "The SHA-256 of the kept copy, or `absent` if there was no file"}
    change: Put {path} back as it was ({checksum})
    state:
      <<: *readings
      kept: {shell.kept: {path: "{path}", checksum: "{checksum}"}}
    precondition:
      - *plain
      - {value: "{state.kept}", is: true, otherwise: "the kept copy of {path} is missing or was changed"}
    postcondition:
      - {value: "{state.checksum}", is: "{checksum}", otherwise: "{path} differs from the kept copy"}
    strategies:
      api: {shell.restore: {path: "{path}", checksum: "{checksum}"}}
      cli: {shell.restore: {path: "{path}", checksum: "{checksum}", by: commands}}

  host.truncate-file:
    description: Empty a file, such as a log that fills a disk. Nothing is kept
    parameters: {path: path}
    target: file{path}
    change: Empty {path}; what it holds is lost for good
    state:
      kind: {shell.stat: {path: "{path}", pick: kind}}
      # Not the size: a busy log grows while the approval is awaited, and again as soon as it is emptied.
      start: {shell.checksum: {path: "{path}", first: 256}}
    precondition:
      - {value: "{state.kind}", is: file, otherwise: "{path} is not a plain file ({state.kind})"}
      - value: "{state.start}"
        is_not: e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855 # the SHA-256 of nothing
        otherwise: "{path} is empty already"
    postcondition:
      - {value: "{state.start}", is_not: "{before.start}", otherwise: "{path} still starts as it did"}
    strategies:
      api: {shell.truncate: {path: "{path}"}}
      cli: {shell.truncate: {path: "{path}", by: commands}}
    timeout: 2m
    settle: 2s
