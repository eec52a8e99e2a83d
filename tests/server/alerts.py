"""Webhook bodies."""


def alert(name="HighErrors", service="cart", status="firing", **labels):
    return {
        "status": status,
        "labels": {"alertname": name, "service": service, **labels},
        "annotations": {"summary": f"{name} on {service}"},
        "startsAt": "2024-05-17T03:18:00Z",
        "endsAt": "2024-05-17T03:19:30Z" if status == "resolved" else "0001-01-01T00:00:00Z",
    }


def group(*alerts):
    return {"version": "4", "status": "firing", "truncatedAlerts": 0, "alerts": list(alerts or [alert()])}
