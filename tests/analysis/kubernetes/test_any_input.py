import copy

from hypothesis import given
from hypothesis import strategies as st

ODD = st.sampled_from([None, "", "²", "-1", 0, 10**30, True, [], [None], [{}], {}, {"a": []}, "Pending", "a:b/c"])


def places(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from places(value[key])


@given(data=st.data())
def test_objects_with_any_fields_spoilt_still_give_well_formed_facts(shop, data):
    shop = copy.deepcopy(shop)
    shop.readable = False
    shop.container("api")["livenessProbe"] = {"httpGet": {"port": 9001}}
    shop.crashing("api", 137)
    shop.pending("db", "2 Insufficient cpu")
    shop.podless("web", "exceeded quota: q, requested: pods=1, used: pods=1, limited: pods=1")
    shop.log("api", "db: connection refused")
    spots = [spot for one in shop.objects.values() for spot in places(one)]
    for holder, key in data.draw(st.lists(st.sampled_from(spots), max_size=12)):
        holder[key] = data.draw(ODD)
    for verdict in shop.verdicts():
        assert 0 < len(verdict.summary) <= 300
