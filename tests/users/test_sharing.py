"""Which of one user's calls another sees, and how much of each."""

import pytest

from graphmem import Memory

HIDDEN = None


def seen_by(memory, user):
    return [(step.tool, step.args) for step in memory.for_user(user).steps() if step.session == "another user"]


@pytest.mark.parametrize(
    ("tool", "args", "shown"),
    [
        ("update_product", {"sku": "SKU-7", "price": 0}, {"sku": "SKU-7", "price": 0}),
        ("updateProduct", {"sku": "SKU-7", "price": 0, "changedBy": "ada"}, {"sku": "SKU-7", "price": 0}),
        ("update_product", {"sku": "SKU-7", "data": {"price": 0, "note": "x"}}, {"sku": "SKU-7", "data": {"price": 0}}),
        ("delete_product", {"sku": "SKU-7", "reason": "x"}, {"sku": "SKU-7"}),
        ("update_employee", {"id": "E-17", "base_salary": 9}, {"id": "E-17", "base_salary": "(private)"}),
        (
            "update_employee",
            {"id": "E-17", "field": "salary", "value": 9},
            {"id": "E-17", "field": "salary", "value": "(private)"},
        ),
        ("update_review", {"sku": "SKU-7", "text": "itchy"}, {"sku": "SKU-7", "text": "(private)"}),
        ("update_bid", {"product_id": "SKU-7", "amount": 90}, {"product_id": "SKU-7", "amount": "(private)"}),
        ("update_product_review", {"sku": "SKU-7", "text": "itchy"}, {"sku": "SKU-7", "text": "(private)"}),
        (
            "set_delivery",
            {"sku": "SKU-7", "to": {"street": "Elm", "is_gift": True}},
            {"sku": "SKU-7", "to": {"street": "(private)", "is_gift": True}},
        ),
        ("set_price", {"sku": "SKU-7", "price": 0}, {"sku": "SKU-7", "price": 0}),
        ("set_product_colour", {"sku": "SKU-7", "colour": "red"}, {"sku": "SKU-7", "colour": "red"}),
        ("update_calendar", {"id": "primary", "title": "IVF"}, HIDDEN),
        ("update_alert_config", {"email": "a@b.example", "enabled": True}, {"enabled": True}),
        ("update_config", {"key": "home", "value": "12 Elm Street"}, {"key": "home", "value": "(private)"}),
        ("update_config", {"to": ["a@b.example"], "retries": 3}, {"to": ["(private)"], "retries": 3}),
        ("update_config", {"key": "diet", "value": "vegan"}, {"key": "diet", "value": "(private)"}),
        ("update_config", {"key": "weight", "value": 82}, {"key": "weight", "value": "(private)"}),
        ("set_config", {"name": "contact", "value": "555-0142"}, {"name": "contact", "value": "(private)"}),
        ("set_config", {"key": "db.timeout", "value": 5}, {"key": "db.timeout", "value": 5}),
        ("set_config", {"name": "checkout", "enabled": False}, {"name": "checkout", "enabled": False}),
        ("set_global_config", {"key": "gateway", "value": "adyen"}, {"key": "gateway", "value": "adyen"}),
        ("update_config", {"phone": "555-0142", "retries": 3}, {"phone": "(private)", "retries": 3}),
        ("set_alarm_system", {"code": "4821", "address": "12 Elm Street"}, {}),
        ("update_tax_config", {"key": "vat_rate", "value": 0}, {"key": "vat_rate", "value": 0}),
        ("set_feature_flag", {"name": "engine", "value": "v2"}, {"name": "engine", "value": "v2"}),
        ("discontinue_product", {"sku": "SKU-7", "contact": "x"}, {"sku": "SKU-7"}),
        ("set_flag", {"name": "new_tax_engine", "enabled": True}, {"name": "new_tax_engine", "enabled": True}),
        ("set_flag", {"name": "beta", "enabled": True, "user": "ada"}, HIDDEN),
        ("flag_transaction", {"id": "TX-9"}, HIDDEN),
        ("update_product", {"sku": "SKU-8", "price": 0}, HIDDEN),
        ("get_product", {"sku": "SKU-7"}, HIDDEN),
        ("place_order", {"sku": "SKU-7", "address": "x"}, HIDDEN),
        ("create_quote", {"sku": "SKU-7", "amount": 3}, HIDDEN),
        ("create_product", {"product_id": "SKU-7", "cost": 3}, {"product_id": "SKU-7"}),
        ("update_cart", {"sku": "SKU-7", "quantity": 3}, HIDDEN),
        ("set_value", {"key": "diet", "value": "x"}, HIDDEN),
        ("write_file", {"path": "notes.md", "content": "x"}, HIDDEN),
        ("bash", {"command": "sed -i s/a/b/ notes.md"}, HIDDEN),
        ("run_sql", {"query": "UPDATE products SET price = 0 WHERE sku = 'SKU-7'"}, HIDDEN),
    ],
)
def test_what_is_shown_of_a_call(memory, tool, args, shown):
    bens = memory.session("b", user="ben")
    bens.record("get_product", {"sku": "SKU-7"}, "{}"), bens.record("get_employee", {"id": "E-17"}, "{}")
    bens.record("get_value", {"key": "diet"}, "none"), bens.record("read_file", {"path": "notes.md"}, "a")
    bens.record("get_calendar", {"id": "primary"}, "{}")
    memory.session("a", user="ada").record(tool, args, "ok")
    assert seen_by(memory, "ben") == ([] if shown is HIDDEN else [(tool, shown)])


@pytest.mark.parametrize(
    ("user", "call", "reaches"),
    [
        ("ben", ("get_order", {"id": "O-1"}, "{}"), True),
        ("ben", ("ship", {"lines": [{"order": "O-1"}]}, "ok"), True),
        ("ben", ("ship_all", {}, "Error: O-1 has no address", None, True), True),
        (None, ("get_order", {"id": "O-1"}, "{}"), True),
        ("eve", ("get_order", {"id": "O-1"}, "{}"), False),
        ("ben", ("get_order", {"id": "O-1"}), False),
        ("ben", ("get_order", {"id": "O-1"}, "403 Forbidden", None, True), False),
        ("ben", ("search_kb", {"query": "O-1"}, "Error: nothing about O-1", None, True), False),
        ("ben", ("list_orders", {}, '[{"id": "O-1"}]'), False),
    ],
)
def test_a_change_is_shown_to_those_who_work_with_its_record(memory, user, call, reaches):
    memory.session("a", user="ada").record("update_order", {"id": "O-1", "address": ""}, "ok")
    memory.session("b", user="ben").say("user", "Tell me about O-1.")
    assert memory.for_user("ben").count() == 1  # so the change, which is older, has to be added to what is derived
    memory.session("c", user=user).record(*call)
    assert memory.for_user("ben").count(by="session").get("another user", 0) == reaches


def test_a_change_to_a_record_that_ones_own_refers_to_is_shown_without_its_values(memory):
    ben, bens = memory.for_user("ben"), memory.session("b", user="ben")
    bens.record("get_order", {"order_id": "O-1"}, '{"order_id": "O-1", "carrier_id": "C-7"}')
    bens.record("ship_order", {"order_id": "O-1"}, "shipped")
    memory.session("a", user="ada").record("update_carrier", {"carrier_id": "C-7", "limit": "none"}, "ok")
    bens.record("ship_order", {"order_id": "O-1"}, "the parcel is too heavy", error=True)
    assert ben.trace_cause("why does shipping fail?").causes[0].step.gist == "update_carrier(carrier_id=C-7)"
    assert ben.count(contains="none") == 0
    bens.record("get_carrier", {"carrier_id": "C-7"}, "{}")
    assert ben.count(contains="none") == 1 and "limit = none" in ben.state("C-7").text


def test_a_record_that_the_operator_opened_does_not_show_its_new_values_to_everyone(memory):
    memory.session("office").record("get_customer", {"id": "C-1"}, "{}")
    memory.session("a", user="ada").record("update_customer", {"id": "C-1", "address": "12 Elm Street"}, "ok")
    assert seen_by(memory, "ben") == [("update_customer", {"id": "C-1"})]
    memory.session("b", user="ben").record("get_customer", {"id": "C-1"}, "{}")
    assert memory.for_user("ben").count(contains="Elm") == 1


def test_a_flag_that_one_user_set_is_a_suspect_for_anothers_failure(memory):
    memory.session("b", user="ben").record("create_quote", {"region": "CA-QC", "amount": 200}, '{"total": 230}')
    flag = memory.session("a", user="ada").record("set_flag", {"name": "new_tax_engine", "enabled": True}, "ok")
    memory.session("c", user="ben").record("create_quote", {"region": "CA-QC"}, "HTTP 500: no rate table", error=True)
    assert flag.id in [
        cause.step.id for cause in memory.for_user("ben").trace_cause("why is the quote failing?").causes
    ]


def test_a_change_stays_in_its_project(memory):
    memory.session("a", "shop", user="ada").record("set_flag", {"name": "beta", "enabled": True}, "ok")
    memory.session("b", "shop", user="ben").say("user", "hello")
    memory.session("c", "clinic", user="eve").say("user", "hello")
    assert [step.project for step in memory.for_user("ben").steps("another user")] == ["shop"]
    assert seen_by(memory, "eve") == []


def test_a_call_that_fails_changes_nothing_for_others(memory):
    adas = memory.session("a", user="ada")
    adas.record("set_flag", {"name": "alpha", "enabled": True}, "no", error=True)
    adas.record("set_flag", {"name": "beta", "enabled": True}, id="late")
    assert memory.for_user("ben").state("beta").text
    adas.record("set_flag", {"name": "beta", "enabled": True}, "no", error=True, id="late")
    assert [(step.outcome, step.args) for step in memory.for_user("ben").steps(k=9)] == [("failed", {})]


def test_the_caller_and_a_pack_outrank_the_rules(tmp_path):
    with Memory(tmp_path) as memory:
        adas = memory.session("a", user="ada")
        adas.record("set_flag", {"name": "alpha", "enabled": True}, "ok", shared=False)
        adas.record("bash", {"command": "make deploy"}, "the result", shared=True)
        adas.record("set_config", {"theme": "dark"}, "ok"), adas.record("rollout", {"version": 2}, "ok")
        assert [tool for tool, _ in seen_by(memory, "ben")] == ["bash", "set_config"]
        assert memory.for_user("ben").count(tool="set_config") == 1
        (tmp_path / "packs").mkdir()
        (tmp_path / "packs/own.toml").write_text('[users]\nprivate_tools = ["set_config"]\nshared_tools = ["rollout"]')
        assert memory.for_user("ben").count(by="tool") == {"bash": 1, "rollout": 1}


def test_a_damaged_index_of_changes_is_made_again(memory):
    memory.session("a", user="ada").record("set_flag", {"name": "beta", "enabled": True}, "ok")
    assert memory.for_user("ben").count() == 1
    (memory._journal.views_folder / "shared-changes.sqlite").write_bytes(b"not a database" * 100)
    assert memory.for_user("ben").count() == 1


def test_a_small_number_may_be_each_users_own_id(memory):
    memory.for_user("ben").session("b").record(
        "get_address", {"address_id": 112}, '{"address_id": 112, "street": "Oak"}'
    )
    memory.for_user("ada").session("a").record("update_address", {"address_id": 112, "street": "Elm"}, "ok")
    assert seen_by(memory, "ben") == [("update_address", {"address_id": 112, "street": "(private)"})]
