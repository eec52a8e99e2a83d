# This machine as a device, to try actions on. See docs/actions.md.
#
#   mkdir -p /tmp/shop/releases/v1 /tmp/shop/releases/v2 && ln -s releases/v2 /tmp/shop/current
#   housecall run release.switch folder=/tmp/shop version=v1 --config examples/devices/housecall.yaml
#
# That is a dry run. With --apply it asks for your approval.
devices:
  here:
    description: The machine that Housecall runs on
    capabilities: [releases]
    shell: local

policy:
  allow:
    - {actions: release.switch, devices: here, targets: "release/tmp/shop"}
