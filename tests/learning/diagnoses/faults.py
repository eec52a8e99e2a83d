def probe_port(shop, name, port=7001, type="liveness"):
    shop.container(name)[f"{type}Probe"] = {"tcpSocket": {"port": port}}
    shop.crashing(name, code=137) if type == "liveness" else shop.unready(name)
    refused = f"dial tcp 10.1.0.5:{port}: connect: connection refused"
    shop.event(shop.pod(name), "Unhealthy", f"{type.title()} probe failed: {refused}", count=12)


def quota(shop, name, resource="requests.cpu"):
    shop.add("ResourceQuota", "team", spec={"hard": {resource: "4"}}, status={"used": {resource: "3"}})
    shop.podless(name, f"exceeded quota: team, requested: {resource}=2, used: {resource}=3, limited: {resource}=4")


def crash(shop, name, line):
    shop.crashing(name)
    shop.log(name, line)
