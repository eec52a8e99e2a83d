"""The fix that a diagnosis offers. No device is asked anything."""

from pathlib import Path

from housecall.api.running import warn
from housecall.core.config import Settings
from housecall.core.errors import ConfigError, HousecallError
from housecall.core.offers import NoOfferError, Offer
from housecall.core.redaction import redact_record
from housecall.core.report import Report


def with_way_to_stabilize(report: Report, config: Path | str | None, home: Path) -> Report:
    """For a live diagnosis. A mistake in the configuration costs a warning, and not the diagnosis."""
    try:
        if not (settings := Settings.load(config, home)).config.stabilize:
            return report
        from housecall.api.stabilizing.pointing import with_stabilizer

        return with_stabilizer(report, settings)
    except ConfigError as error:
        return warn(report, f"The stabiliser was not considered: {error}")


def with_offer(report: Report, config: Path | str | None, home: Path) -> Report:
    """A mistake in the configuration costs a warning, and not the diagnosis."""
    if report.verdict != "cause_found":
        return report
    try:
        settings = Settings.load(config, home)
    except ConfigError:  # whatever else needed the file has said so
        return report
    try:
        return report.model_copy(update={"offer": required_offer(settings, report)})
    except NoOfferError:
        return report
    except HousecallError as error:
        return warn(report, f"No fix was looked for: {error}")
    except Exception as error:  # noqa: BLE001 - the diagnosis matters more than its offer
        return warn(report, f"No fix was looked for: that failed with {type(error).__name__}.")


def required_offer(settings: Settings, report: Report, device: str = "") -> Offer:
    """Raises NoOfferError with the reason, or ConfigError."""
    if not settings.config.devices:
        raise NoOfferError(f"No device is configured. Add one under `devices:` in {settings.path}.")
    # Imported in two stages, so that a diagnosis pays only for what it can use.
    from housecall.recovery.offers import fitting_rules, make_offer
    from housecall.recovery.settings import RecoverySettings

    rules = fitting_rules(report, RecoverySettings.of(settings))

    from housecall.devices.catalogue import load_actions
    from housecall.devices.registry import read_devices

    devices, actions = read_devices(settings), load_actions(settings)
    try:
        offer = make_offer(report, rules, devices, actions, device)
    except NoOfferError as error:
        problems = [*devices.problems.values(), *actions.problems]
        raise NoOfferError(" ".join([str(error), *problems[:1]])) from None
    if redact_record(offer) != offer:
        raise NoOfferError(f"The rule {offer.rule} fits, but one of its values looks like a secret.")
    return offer
