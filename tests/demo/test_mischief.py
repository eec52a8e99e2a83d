import httpx
import pytest

from housecall.demo.deploying import Deployer
from housecall.demo.errors import DemoError
from housecall.demo.mischief import Mischief
from housecall.demo.stage import Stage


def test_one_thing_is_broken_at_a_time_and_mending_puts_the_old_version_and_the_api_back(shop, home, eventually):
    def deploy(version, token):
        asking = {"headers": {"Authorization": f"Bearer {token}"}, "trust_env": False, "timeout": 60}
        return httpx.post(f"{deployer.device['http']['url']}/services/cart", json={"version": version}, **asking)

    with Deployer(shop) as deployer:
        mischief = Mischief(stage := Stage(0, lambda: 0, lambda _: None), shop, deployer, home)
        with pytest.raises(DemoError, match="Choose one"):
            mischief.break_("healthy")
        mischief.break_("bad-release", "cart")
        eventually(lambda: stage.scene.broken, "the fault")
        with pytest.raises(DemoError, match="One thing at a time"):
            mischief.break_("overload")
        with pytest.raises(httpx.ConnectError):
            deploy("1.9.0", deployer.token)
        broken = mischief.versions("cart")
        stage.mend()
        assert (broken, mischief.versions("cart"), stage.scene.busy) == ({"1.10.0"}, {"1.9.0"}, False)
        assert [deploy("0.0.1", token).status_code for token in ("wrong", deployer.token)] == [401, 409]
