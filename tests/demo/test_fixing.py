import httpx

import housecall
from housecall.demo.deploying import Deployer
from housecall.demo.furnishing import furnish
from housecall.demo.stage import Stage


def test_with_the_api_down_a_bad_release_is_rolled_back_by_the_command_line(shop, home, eventually):
    def versions():
        return [each.version for each in shop.instances("cart")]

    def deploy(version):
        preview = housecall.plan_task("shop.deploy", {"service": "cart", "version": version})
        fix = housecall.carry_out(preview, approve=lambda _: True)
        return [(each.strategy, each.outcome) for each in fix.attempts]

    with Deployer(shop) as deployer:
        furnish(home, 0, deployer)
        api, [good] = deployer.device["http"], versions()
        assert httpx.post(f"{api['url']}/services/cart", json={"version": good}, trust_env=False).status_code == 401
        stage = Stage(shop, home, 0, deployer)
        stage.break_("bad-release", "cart")
        eventually(lambda: stage.scene.broken, "the fault")

        assert deploy(good) == [("api", "unreachable"), ("cli", "done")]

        eventually(lambda: not stage.scene.busy, "the stage to notice")
        assert (versions(), shop.changes[-1].kind) == ([good], "rollback")
        asking = {"headers": {"Authorization": f"Bearer {api['bearer_token']}"}, "trust_env": False, "timeout": 60}
        assert httpx.post(f"{api['url']}/services/cart", json={"version": "0.0.1"}, **asking).status_code == 409
