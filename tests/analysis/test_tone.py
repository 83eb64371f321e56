import pytest

from holdover.analysis import tone


@pytest.mark.parametrize(
    ("text", "is_policy"),
    [
        ("Keep in mind that the tests need the VPN.", True),
        ("Can you add the route. We always use zod for input.", True),
        ("Sort the imports and never exceed 80 columns.", True),
        ("can you explain how we round. Keep in mind that prices include tax", False),
        ("why is it slow. keep in mind that it runs twice", False),
        ("The helper is defined but never called.", False),
    ],
)
def test_what_only_bears_on_one_question_or_describes_code_is_no_policy(text, is_policy):
    assert (tone.of_user(text) == "policy") == is_policy
