# This machine as a device, to try actions on. See docs/actions.md.
devices:
  here:
    description: The machine that Housecall runs on
    capabilities: [releases]
    shell: local

policy:
  allow:
    - {actions: release.switch, devices: here, targets: "release/tmp/shop"}
